about: Two dense layers on CIFAR-10.
published: {accuracy: 0.5678}
params:
  dataset: datasets/cifar10.yaml
  preprocess.validation: 0.2
  augment.mirror: false
  augment.shift: 0
  model.kind: mlp
  model.scaling: pixel
  model.head: [dense 512, batch_norm, dropout 0.25, dense 256, batch_norm, dropout 0.35]
  train.batch_size: 32
  train.epochs: 100
  train.patience: 3
  tune.trials: 0
  train.class_weights: false
