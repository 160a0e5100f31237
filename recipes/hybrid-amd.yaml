# Paper 2's hybrid on ResNet-18, for macular degeneration. See docs/claims.md.
options:
  backbone: resnet18
augmentation: flips
frozen:
  - backbone.network.conv1.*
  - backbone.network.bn1.*
  - backbone.network.layer[123].*
learning_rate: 1.0e-3
epochs: 4
gate_sample: 100
