# The APTOS tutorial in docs/tutorials.md.
name: aptos-224
# At 224 px there is little for the lesion finder to see, so only the backbone is taken.
model: joined
pretrained: false
borrow_from:
  shipped: backbone.*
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
