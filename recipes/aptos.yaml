# The APTOS tutorial in docs/tutorials.md.
name: aptos-224
start_from: shipped
size: 224
augmentation: flips
frozen:
  - backbone.network.conv_stem.*
  - backbone.network.bn1.*
  - backbone.network.blocks.[01].*
epochs: 8
batch_size: 16
learning_rate: 6.0e-4
weight_decay: 0.05
keep: kappa
