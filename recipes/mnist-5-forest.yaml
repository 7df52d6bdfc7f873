about: A random forest tells 5 from the other digits. The figures are for model.trees=100.
published: {cv_precision: 0.990, cv_recall: 0.873, cv_auc: 0.9983}
params:
  dataset: datasets/mnist.yaml
  preprocess.positive: "5"
  preprocess.validation: 0.02
  seed: 42
  train.folds: 3
  tune.trials: 0
  model.kind: forest
  model.trees: 10
  train.class_weights: false
