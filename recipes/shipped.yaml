# The model inside the package. docs/model-card.md has the commands that rebuild it.
name: funduscope-dr
model: joined
options:
  backbone: efficientnet_lite0.ra_in1k
  # The finder sees the smallest lesions, so the backbone can do with fewer pixels.
  backbone_scale: 0.875
  finder: true
  lesion_weight: 0.15
borrow_from:
  runs/backbone: backbone.*
  runs/finder: "*"
size: 512
frozen:
  - finder.*
  - backbone.network.conv_stem.*
  - backbone.network.bn1.*
  - backbone.network.blocks.[012].*
  - backbone.*.conv_dw.*
painted: 0.4
epochs: 3
batch_size: 8
learning_rate: 5.0e-4
weight_decay: 0.05
averaging: 0.995
