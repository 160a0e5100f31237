# The AMD tutorial in docs/tutorials.md.
name: amd
start_from: shipped
size: 384
frozen:
  - finder.*
  - backbone.network.conv_stem.*
  - backbone.network.bn1.*
  - backbone.network.blocks.[01].*
epochs: 6
learning_rate: 6.0e-4
