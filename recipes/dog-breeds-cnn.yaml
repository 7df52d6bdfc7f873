about: Three blocks of convolutions, from nothing, on six dog breeds.
published: {accuracy: 0.596, precision_weighted: 0.610, recall_weighted: 0.596, f1_weighted: 0.594}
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
  model.kind: plain_cnn
  model.scaling: unit
  model.block: [conv valid, conv valid, batch_norm, pool, dropout]
  model.head: [dense 256, batch_norm, dropout 0.5]
  filters: [32, 64, 256]
  dropout: 0.2
  lr: 0.0001
  train.batch_size: 16
  train.epochs: 30
  tune.trials: 0
  train.class_weights: false
