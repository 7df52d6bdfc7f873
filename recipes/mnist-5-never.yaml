about: A baseline that never says 5.
published: {cv_accuracy: 0.91}
params:
  dataset: datasets/mnist.yaml
  preprocess.positive: "5"
  preprocess.validation: 0.02
  seed: 42
  train.folds: 3
  tune.trials: 0
  model.kind: constant
