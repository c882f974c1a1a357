# The shipped model. models/README.md has the commands, which first put its base in runs/base.
start: runs/base
foreground: detector
taxonomy: true
relabel:
  grocery/orange/satsumas*: mandarin
  grocery/peach/nectarine*: nectarine
  cutouts/orange/clementine*: mandarin
  cutouts/orange/mandarine*: mandarin
  cutouts/peach/nectarine*: nectarine
  cutouts/cabbage/cabbage-red*: red-cabbage
  jeruk/orange/*: mandarin
  market/radish/*: daikon
detector: {steps: 900, batch: 16, learning_rate: 0.0004}
namer: {steps: 760, batch: 32, learning_rate: 0.00012}
namer_patch_dropout: 0.5
namer_frozen_blocks: 6
held_out:
  test: 0
  validation: 0
  sources: [citrus-steel, daflec, eth80, eyantra-scale, kaufland, lanshi, onion-cloths,
            patel-previews, uncuyo-roby, vast-shop, walmart-checkout, web-sites]
  kinds: [guava, kohlrabi, mangosteen, okra, parsnip, persimmon, quince, turnip]
  absorb: true
