# Paper 2's slim models on macular degeneration, where photographs are few. See docs/claims.md.
epochs: 6
class_repeats: {1: 2, 3: 4}
