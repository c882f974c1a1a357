# A short run of our detector, for measuring one change at a time with `--set`.
start: pretrained
with_namer: false
scene_size: 128
detector_size: 160
detector: {steps: 500, batch: 16, learning_rate: 0.0015}
design: {activation: gelu}
held_out: {test: 0.15, validation: 0.02}
