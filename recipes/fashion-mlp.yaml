about: One dense layer on Fashion-MNIST.
published: {accuracy: 0.8751}
params:
  dataset: datasets/fashion-mnist.yaml
  augment.mirror: false
  augment.shift: 0
  model.kind: mlp
  model.scaling: unit
  model.head: [dense 128]
  train.batch_size: 32
  train.epochs: 5
  tune.trials: 0
  train.class_weights: false
