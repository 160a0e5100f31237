# The teacher of the shipped model. docs/model-card.md has the commands.
model: joined
options:
  backbone: vit_base_patch14_reg4_dinov2.lvd142m
  finder: true
  second_opinion: true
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
epochs: 4
batch_size: 16
learning_rate: 6.0e-4
# DINOv2 soon forgets what it knows at a head's rate, and its first blocks soonest.
rate_factors:
  backbone.*: 0.025
  backbone.network.blocks.[4-7].*: 0.04
  backbone.network.blocks.[89].*: 0.06
  backbone.network.blocks.1[01].*: 0.06
weight_decay: 0.05
keep: last
export: false
