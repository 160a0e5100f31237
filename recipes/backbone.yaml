# The backbone that shipped.yaml borrows. docs/model-card.md has the commands.
name: funduscope-dr
model: joined
options:
  backbone: efficientnet_lite0.ra_in1k
size: 512
# The layers down to stride 4 hold 0.4% of the weights but take a third of a step.
frozen:
  - backbone.network.conv_stem.*
  - backbone.network.bn1.*
  - backbone.network.blocks.[01].*
epochs: 16
validate_every: 2
patience: 6
batch_size: 8
learning_rate: 6.0e-4
weight_decay: 0.05
averaging: 0.995
