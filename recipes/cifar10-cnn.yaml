about: Two blocks of convolutions on CIFAR-10.
published: {accuracy: 0.7683}
params:
  dataset: datasets/cifar10.yaml
  preprocess.validation: 0.2
  augment.mirror: false
  augment.shift: 0
  model.kind: plain_cnn
  model.scaling: channel
  model.block: [conv same, conv same, batch_norm, pool, dropout]
  model.head: [dense 1024, batch_norm, dropout 0.35]
  filters: [32, 64]
  dropout: 0.25
  train.batch_size: 32
  train.epochs: 100
  train.patience: 3
  tune.trials: 0
  train.class_weights: false
