# A teacher of the shipped model. docs/model-card.md has the commands.
model: joined
options:
  backbone: convnext_tiny.in12k_ft_in1k
  finder: true
  second_opinion: true
  gated: true
  skip_rim: true
borrow_from: {runs/start: finder.*}
size: 640
findings: [oedema, other, side, macula]
augmentation: undilated
mask_repeats: 5
class_repeats: {4: 2}
painted: 0.25
transplanted: 0.7
scarred: 0.06
epochs: 6
batch_size: 16
learning_rate: 6.0e-4
rate_factors: {backbone.*: 0.2}
weight_decay: 0.05
seed: 1
keep: last
export: false
