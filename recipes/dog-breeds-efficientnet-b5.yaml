about: A new head on a frozen EfficientNet-B5, on the same dog breeds.
published: {}
params:
  dataset: datasets/dog-breeds.yaml
  preprocess.size: 224
  preprocess.resize: crop
  preprocess.test: 0.2
  preprocess.validation: 0.2
  preprocess.split_seed: 98
  augment.copies: 4
  augment.originals: false
  augment.fresh: false
  augment.mirror: true
  augment.rotate: 40
  augment.shift: 0.2
  augment.zoom: 0.2
  augment.shear: 0.2
  model.kind: pretrained
  model.backbone: efficientnet-b5
  tune.trials: 0
  train.class_weights: false
