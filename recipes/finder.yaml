# The lesion finder alone, which shipped.yaml borrows. docs/model-card.md has the commands.
name: funduscope-finder
model: joined
options:
  finder: true
  heads: [local]
pretrained: false
size: 512
mask_repeats: 14
painted: 1.0
epochs: 5
batch_size: 4
learning_rate: 3.0e-3
weight_decay: 0.05
keep: last
