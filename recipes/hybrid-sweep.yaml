# Each row trains its own attention, evidence layer and last stage. See docs/claims.md.
options:
  backbone: resnet18
borrow_from:
  runs/hybrid/lambda-0: backbone.*
frozen:
  - backbone.network.conv1.*
  - backbone.network.bn1.*
  - backbone.network.layer[123].*
learning_rate: 5.0e-4
epochs: 2
gate_sample: 100
