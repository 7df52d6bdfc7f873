# Each stage lists all that it imports and reads. A setting that is not listed is hidden from the stage.
stages:
  fetch:
    cmd: python -m stages.fetch
    params: [dataset, fetch]
    deps:
      - ${dataset}
      - stages/fetch.py
      - pixelproof/core
      - pixelproof/images
      - pixelproof/sources
    outs:
      - prepared/listing.json

  preprocess:
    cmd: python -m stages.preprocess
    params: [dataset, preprocess, model.kind, model.backbone]
    deps:
      - prepared/listing.json
      - stages/preprocess.py
      - pixelproof/backbones/catalog.py
      - pixelproof/core
      - pixelproof/data
      - pixelproof/figures/canvas.py
      - pixelproof/figures/data.py
      - pixelproof/images
      - pixelproof/sources
    outs:
      - prepared/facts.json
      - prepared/pixels.npz
      - prepared/split.npz
      - reports/data
      - reports/images.csv

  augment:
    cmd: python -m stages.augment
    params: [augment]
    deps:
      - prepared/facts.json
      - prepared/pixels.npz
      - prepared/split.npz
      - stages/augment.py
      - pixelproof/augment
      - pixelproof/core
      - pixelproof/data/dataset.py
      - pixelproof/figures/canvas.py
      - pixelproof/images
    outs:
      - prepared/copies.npz
      - prepared/policy.json
      - reports/augment.png

  embed:
    cmd: python -m stages.embed
    params: [model.backbone]
    deps:
      - prepared/copies.npz
      - prepared/facts.json
      - prepared/pixels.npz
      - prepared/split.npz
      - stages/embed.py
      - pixelproof/backbones
      - pixelproof/core
      - pixelproof/data/dataset.py
      - pixelproof/images
      - pixelproof/inference/lite.py
      - pixelproof/networks/__init__.py
      - pixelproof/networks/backbone.py
      - pixelproof/networks/lite.py
    outs:
      - prepared/embeddings.npz

  tune:
    cmd: python -m stages.tune
    params: [augment, model, tune, train]
    deps:
      - prepared/copies.npz
      - prepared/embeddings.npz
      - prepared/facts.json
      - prepared/pixels.npz
      - prepared/policy.json
      - prepared/split.npz
      - custom_model.py
      - stages/tune.py
      - pixelproof/augment/transform.py
      - pixelproof/backbones/catalog.py
      - pixelproof/core
      - pixelproof/data/dataset.py
      - pixelproof/images
      - pixelproof/inference
      - pixelproof/models
      - pixelproof/networks
      - pixelproof/tracking
      - pixelproof/tuning
    outs:
      - prepared/tuned.json

  train:
    cmd: python -m stages.train
    params: [lr, dropout, filters, seed, augment, model, train]
    deps:
      - prepared/copies.npz
      - prepared/embeddings.npz
      - prepared/facts.json
      - prepared/pixels.npz
      - prepared/policy.json
      - prepared/split.npz
      - prepared/tuned.json
      - custom_model.py
      - stages/train.py
      - pixelproof/augment/transform.py
      - pixelproof/backbones/catalog.py
      - pixelproof/core
      - pixelproof/data/dataset.py
      - pixelproof/images
      - pixelproof/inference
      - pixelproof/models
      - pixelproof/networks
      - pixelproof/tracking
    outs:
      - model
      - prepared/findings.npz
      - prepared/training.json

  evaluate:
    cmd: python -m stages.evaluate
    params:
      - params.yaml: # all of it, so that a misspelt setting is refused even when no other stage has to run
    deps:
      - model
      - prepared/facts.json
      - prepared/findings.npz
      - prepared/pixels.npz
      - prepared/split.npz
      - prepared/training.json
      - reports/augment.png
      - reports/data
      - stages/evaluate.py
      - pixelproof/core
      - pixelproof/data/dataset.py
      - pixelproof/evaluation
      - pixelproof/figures
      - pixelproof/images
      - pixelproof/inference
      - pixelproof/tracking
    outs:
      - prepared/evaluation
      - reports/figures
      - reports/predictions.csv
      - reports/report.html
      - reports/tables
    metrics:
      - reports/metrics.json:
          cache: false

plots:
  - Learning:
      x: epoch
      y: {reports/tables/history.csv: val_accuracy}
  - ROC:
      x: false_positive_rate
      y: {reports/tables/roc.csv: true_positive_rate}
  - Confusion:
      template: confusion
      x: prediction
      y: {reports/predictions.csv: label}
