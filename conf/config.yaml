# The settings of `aupt train`, `evaluate` and `extract`. Override any as KEY=VALUE.
defaults:
  - _self_
  - data: manifest
  - test_data: manifest
  - features: fused
  - selection: heuristic
  - experiment: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

aus: null  # [12,45]; AU1+2 is one target. null: the database's usual AUs, or all in the labels
fps: null  # the model's frame rate. null: the corpus's median
seed: 0
unchecked: null  # AUs that `predict` reports only on request. null: none, or as --from finds

window: 11  # frames that a descriptor sees, for activation; or auto
phase_window: ${window}  # the same for onset and offset
regions: true  # an AU draws on its own half of the face only
shape_weight: 2.0  # how much a linear model of the AU's signal, or of the geometry, adds
probe_penalty: 6.0  # with features.probe: the L2 penalty of its regression
calibration_folds: 2  # calibrate on subjects left out in turn. null: on the training subjects
threshold: probability  # a score of 0.5 means even odds. f1: it is the cut with the best F1
timing: auto  # what places an event's moments: markov or movement. auto: each AU's better one

boost:
  rounds: 100
  shrinkage: 0.3
  feature_fraction: 0.3
  max_bins: 16  # null searches every threshold of every feature
  shortlist: 256  # null searches all features in every round
  refresh: 20

svm:
  kernel: intersection  # linear, poly, rbf
  C: 0.1  # or auto
  gamma: 1.0  # or auto; for poly and rbf, in units of 1 / features
  degree: 2
  max_knots: 32  # for intersection: the corners kept of each feature's function. null: all

markov:
  activation: true  # observe the activation's margin too, not only onset's and offset's
  prior_weight: 0.0  # 1 divides the phases' posteriors by their priors, 0 leaves them

intensity:
  levels: 3  # or 5
  guided: true  # shrink shape changes that have other causes before embedding
  classifier: gaussian  # of the levels; svm is the paper's

# What `auto` chooses from, by cross-validation within the training subjects.
search:
  folds: 3
  windows: [3, 7, 11, 15, 19, 21]
  C: [0.001, 0.01, 0.1, 1.0, 10.0]
  gamma: [0.25, 1.0, 4.0]

folds: null  # a number, or loso. null: the corpus's own folds, or else 5; 10 with window=auto
protocol:
  split: folds  # phased: train on the subjects whose labels have phases, test on the others
  phase_clips: all  # with_au: judge phases only on the clips that hold the AU
  min_test_frames: 1  # shorter clips are not tested

trainer:
  accelerator: auto  # cpu, cuda
  devices: auto  # how many of this node's GPUs share the videos; with accelerator=cpu, its cores
  num_nodes: 1  # for `extract` under Slurm's srun, which may leave it out

hydra:
  run:
    dir: .
  output_subdir: null
