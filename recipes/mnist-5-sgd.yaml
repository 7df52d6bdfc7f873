about: A linear classifier tells 5 from the other digits. The AUC is for train.epochs=1000.
published: {cv_precision: 0.879, cv_recall: 0.637, cv_auc: 0.9605}
params:
  dataset: datasets/mnist.yaml
  preprocess.positive: "5"
  preprocess.validation: 0.02
  seed: 42
  train.folds: 3
  tune.trials: 0
  model.kind: sgd
  model.scaling: none
  train.epochs: 5
  train.class_weights: false
