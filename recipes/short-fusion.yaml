# Paper 1's fusion model, end to end, in about half an hour on one core. See docs/claims.md.
epochs: 2
validate_every: 2
gate_sample: 50
