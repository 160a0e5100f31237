# One equal budget for paper 1's models, with every layer learning. See docs/claims.md.
epochs: 6
batch_size: 32
frozen: []
export: false
