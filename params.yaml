# `auto` chooses from the data, and the stage prints what it chose.

dataset: datasets/digits.yaml # a folder, an archive, an .npz, or a card in datasets/

# For these three, auto is the tuned value, else the model's default. Setting one does not restart the search.
lr: auto # on Adam's scale for every network: 0.001 is always sensible
dropout: auto
filters: auto # the first block's width, or a list with each block's
seed: 0 # varies training, never the split

fetch:
  layout: auto # folders | table | names
  table: auto # which table holds the labels
  file_column: auto
  label_column: auto
  group_column: auto # images of one patient, video or product stay on one side of the split
  group_pattern: null # or take the group from the file's name, as in 'patient(\d+)'

preprocess:
  size: auto # a side, or [height, width]
  resize: stretch # stretch | pad | crop
  test: 0.2 # unless the data set has its own test split
  validation: 0.1 # of what is left
  split_seed: 0
  near_copies: true # keep resized or recompressed copies on one side
  positive: null # a class's name, for that class against the rest
  max_skipped: 0.25 # stop if a larger share of the images cannot be used

augment:
  mirror: auto # auto: only if the card, or the training images, show that it does no harm
  shift: auto # a share of the side
  rotate: auto # degrees
  zoom: auto # a share
  shear: auto # degrees
  brightness: auto # a share
  contrast: auto # a share
  fresh: true # alter each batch afresh
  copies: 0 # stored altered copies of each training image
  originals: true # false trains on the stored copies alone

model:
  kind: auto # cnn up to 64 px, else pretrained; also plain_cnn | mlp | custom | sgd | forest | constant
  backbone: auto # pretrained: a name such as dinov2-small, a Hugging Face id, or a folder
  fine_tune: false # pretrained: also train the last blocks, and keep them if that helps
  scaling: auto # plain_cnn, mlp, custom, sgd: none | unit | channel | pixel
  block: auto # plain_cnn: like [conv same, conv same, batch_norm, pool, dropout]
  head: auto # plain_cnn, mlp: like [dense 256, batch_norm, dropout 0.5]
  alpha: auto # sgd
  trees: auto # forest
  leaf_size: auto # forest

tune:
  trials: auto # as many as are cheap; 0 turns the search off; raising it continues the study
  space: # any setting that is auto, in augment, model or train too; those that the model does not use are left out
    lr: {low: 0.0002, high: 0.003, log: true}
    dropout: {low: 0.0, high: 0.5}
    filters: {choices: [16, 24, 32, 48]}
    model.alpha: {low: 0.00001, high: 0.1, log: true}
    model.leaf_size: {low: 1, high: 8}

train:
  effort: auto # cnn: quick | normal | thorough, the trade between time and accuracy
  epochs: auto
  batch_size: auto
  optimizer: auto # plain_cnn, mlp, custom: adam | sgd
  label_smoothing: auto
  class_weights: auto # true weighs all classes alike; partial lifts rare ones to a fifth of the largest
  patience: null # stop after this many epochs without a better validation loss, and keep the best
  precision: auto # cnn, plain_cnn: bfloat16 where the processor has it, else float32
  folds: null # also cross-validate, with this many folds
  sure_accuracy: 0.95 # say unsure often enough that the other answers are right this often
  wanted_precision: null # two classes: choose the threshold for this precision
  wanted_recall: null # or for this recall

evaluate:
  beta: 2.0 # for F-beta
  gallery: 120 # mistakes shown in the report
