# Paper 2's hybrid on ResNet-18, for `reproduce --reduced`. docs/papers.md has the commands.
options:
  backbone: resnet18
learning_rate: 5.0e-4
epochs: 5
