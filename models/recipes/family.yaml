# One budget for every member of the family, from random weights. Add `--set design.network=NAME`.
start: random
with_namer: false
kinds: [apple, orange, potato, napa-cabbage, cabbage, banana, cucumber]
scene_size: 128
detector_size: 160
detector: {steps: 800, batch: 16, learning_rate: 0.001}
