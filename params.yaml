# Every parameter is explained in callbox's docs/parameters.md.
format: 1
datasets:
  ridge:
    level: call
  forest:
    level: bout
  marsh:
    level: bout
  meadow:
    level: bout
  river:
    level: bout
  summit:
    level: call
holdout: summit
simulate:
  seed: 0
  sites:
    ridge:
      labels: call
      recordings: 30
      seconds: 12.0
      species: 14
      noises: 2
    forest:
      labels: bout
      recordings: 28
      seconds: 21.0
      species: 14
      noises: 3
    marsh:
      labels: bout
      recordings: 28
      seconds: 21.0
      species: 14
      noises: 3
    meadow:
      labels: bout
      recordings: 28
      seconds: 21.0
      species: 14
      noises: 3
    river:
      labels: bout
      recordings: 28
      seconds: 21.0
      species: 14
      noises: 3
    summit:
      labels: call
      recordings: 48
      seconds: 24.0
      species: 28
      noises: 5
fetch:
  server: https://zenodo.org
  records: {}
spectrogram:
  bands: 128
  fft: 1024
  window: hann
  colours: grey
  low_hz: 50
  high_hz: 15000
  min_db: -3
  max_db: 45
splits:
  val: 0.15
  test: 0.15
  min_recordings: 10
  min_val_boxes: 40
  empty_share: 0.1
rule:
  method: published
  conf: 0.05
  half_inside: 0.5
  call_cover: false
  cover_share: 0.5
  call_sized_s: 0.5
  merge_iou: 0.6
baselines:
  - human
rounds:
  round1:
    teacher: calls
  round2:
    teacher: round1
release:
  labels: round2
train:
  network: swift
  init: random
  seed: 0
  epochs: 10
  teacher_epochs: 100
  patience: 10
  blend: 0.5
  batch: 16
  lr: 0.004
  mixup: 0.3
  mixup_off_epochs: 3
  disturbances: 0
  keep_epochs: false
  window_s: 12
pretrain:
  minutes: 60
  epochs: 10
  seed: 0
splitter:
  scenes: 3000
  epochs: 8
  steps: 100
  lr: 0.001
  seed: 0
