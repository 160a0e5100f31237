# The model inside the package. docs/model-card.md has the commands.
name: funduscope-dr
start_from: runs/start
teachers: [runs/teacher-vit]
size: 640
findings: [oedema, other, side, macula]
augmentation: undilated
mask_repeats: 5
class_repeats: {4: 2}
painted: 0.25
transplanted: 0.7
scarred: 0.06
epochs: 6
batch_size: 32
learning_rate: 8.0e-4
# The finder is small, and has the most to learn about dirt.
rate_factors: {finder.*: 2, second_opinion.*: 2}
weight_decay: 0.05
averaging: 0.997
seed: 2
# The two first layers gain nothing from 8 bits.
quantised: [backbone.network.blocks.*, "finder.trunk.[1-9]*"]
# A bound that the score alone must reach in every source, with noisy labels and 90% confidence.
# With the gate and the findings, it clears at most 10% of EyePACS's referable eyes.
sensitivity: 0.795
false_alarms: {oedema: 0.01, other: 0.08}
