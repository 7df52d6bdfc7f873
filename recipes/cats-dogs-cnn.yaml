about: Four pooled convolutions, from nothing, on cats and dogs.
published: {}
params:
  dataset: datasets/cats-dogs.yaml
  preprocess.size: 150
  augment.mirror: true
  augment.rotate: 20
  augment.shift: 0.2
  model.kind: plain_cnn
  model.scaling: channel
  model.block: [conv valid, pool]
  model.head: [dropout, dense 512]
  filters: [32, 64, 128, 128]
  dropout: 0.5
  lr: 0.001 # on Adam's scale: SGD runs at 0.01
  train.optimizer: sgd
  train.label_smoothing: 0.1
  train.batch_size: 32
  train.epochs: 30
  tune.trials: 0
  train.class_weights: false
