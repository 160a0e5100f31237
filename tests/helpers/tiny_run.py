"""A training run that takes seconds."""

# No batch norm and no dropout, so that two processes can match one.
TINY = """
model: joined
options: {backbone: test_convnext, dropout: 0}
pretrained: false
size: 64
epochs: 6
batch_size: 4
learning_rate: 2e-3
precision: 32-true
accelerator: cpu
keep: last
checkpoint_every: 3
class_repeats: {4: 1}
"""


def command(labels, out, recipe=TINY):
    path = out.with_suffix(".yaml")
    path.write_text(recipe)
    return "train", labels, "--recipe", path, "--out", out
