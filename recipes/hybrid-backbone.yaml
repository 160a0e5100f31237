# Paper 2's hybrid on ResNet-18, whose backbone hybrid-sweep.yaml borrows. See docs/claims.md.
options:
  backbone: resnet18
learning_rate: 5.0e-4
epochs: 5
