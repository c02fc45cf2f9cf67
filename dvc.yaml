# Written by callbox. Change params.yaml, not these stages. You may add stages of your own.
#
# A stage that reads spectrograms through a table of clips depends on that table, which holds each
# recording's fingerprint: adding a dataset thus reruns only the models that learn from it.
stages:
  digests:
    cmd: python src/stage.py digests
    always_changed: true
    outs:
      - data/digests
  check:
    cmd: python src/stage.py check
    deps:
      - data/digests/train.init
      - src/callbox/core/cluster.py
      - src/callbox/core/device.py
      - src/callbox/core/files.py
      - src/callbox/core/geometry.py
      - src/callbox/core/gpu_workers.py
      - src/callbox/core/image.py
      - src/callbox/core/parallel.py
      - src/callbox/datasets/download.py
      - src/callbox/inference/detector.py
      - src/callbox/inference/fusion.py
      - src/callbox/inference/splitter.py
      - src/callbox/labels/methods.py
      - src/callbox/labels/teachers.py
      - src/callbox/models/integrity.py
      - src/callbox/models/loading.py
      - src/callbox/models/metadata.py
      - src/callbox/models/network/__init__.py
      - src/callbox/models/network/batched.py
      - src/callbox/models/network/checkpoint.py
      - src/callbox/models/network/compact.yaml
      - src/callbox/models/network/devices.py
      - src/callbox/models/network/model.py
      - src/callbox/models/network/splitter.py
      - src/callbox/models/network/swift.yaml
      - src/callbox/models/network/transfer.py
      - src/callbox/models/prompts.py
      - src/callbox/models/shipped.py
      - src/callbox/models/weights/splitter.onnx
      - src/callbox/models/weights/splitter.pt
      - src/callbox/project/roles.py
      - src/callbox/spectrograms/power.py
      - src/callbox/spectrograms/zoom.py
      - src/callbox/stages/check.py
    params:
      - params.yaml: null
  simulate:
    foreach: ${simulate.sites}
    do:
      cmd: python src/stage.py simulate ${key}
      deps:
        - src/callbox/annotations/audacity.py
        - src/callbox/annotations/cells.py
        - src/callbox/annotations/columns.py
        - src/callbox/annotations/delimited.py
        - src/callbox/annotations/folder.py
        - src/callbox/annotations/names.py
        - src/callbox/annotations/own_columns.py
        - src/callbox/annotations/raven.py
        - src/callbox/annotations/types.py
        - src/callbox/annotations/writing.py
        - src/callbox/annotations/xeno_canto.py
        - src/callbox/core/bands.py
        - src/callbox/core/files.py
        - src/callbox/core/geometry.py
        - src/callbox/core/outputs.py
        - src/callbox/core/parallel.py
        - src/callbox/core/suffixes.py
        - src/callbox/datasets/settings.py
        - src/callbox/datasets/simulate/noise.py
        - src/callbox/datasets/simulate/scene.py
        - src/callbox/datasets/simulate/sites.py
        - src/callbox/datasets/simulate/voices.py
        - src/callbox/stages/simulate.py
      params:
        - simulate.seed
        - simulate.sites.${key}
      outs:
        - data/recordings/${key}
  fetch:
    foreach: ${fetch.records}
    do:
      cmd: python src/stage.py fetch ${key}
      deps:
        - src/callbox/annotations/audacity.py
        - src/callbox/annotations/boxes.py
        - src/callbox/annotations/cells.py
        - src/callbox/annotations/columns.py
        - src/callbox/annotations/delimited.py
        - src/callbox/annotations/folder.py
        - src/callbox/annotations/lookup.py
        - src/callbox/annotations/marks.py
        - src/callbox/annotations/names.py
        - src/callbox/annotations/own_columns.py
        - src/callbox/annotations/placing.py
        - src/callbox/annotations/raven.py
        - src/callbox/annotations/reading.py
        - src/callbox/annotations/review.py
        - src/callbox/annotations/rows.py
        - src/callbox/annotations/sequences.py
        - src/callbox/annotations/types.py
        - src/callbox/annotations/workbook.py
        - src/callbox/annotations/xeno_canto.py
        - src/callbox/audio/ffmpeg.py
        - src/callbox/audio/folder.py
        - src/callbox/audio/framing.py
        - src/callbox/audio/headers.py
        - src/callbox/audio/mixing.py
        - src/callbox/audio/recording.py
        - src/callbox/audio/sndfile.py
        - src/callbox/audio/stream.py
        - src/callbox/core/bands.py
        - src/callbox/core/files.py
        - src/callbox/core/geometry.py
        - src/callbox/core/image.py
        - src/callbox/core/outputs.py
        - src/callbox/core/suffixes.py
        - src/callbox/datasets/download.py
        - src/callbox/datasets/mending.py
        - src/callbox/datasets/settings.py
        - src/callbox/datasets/zenodo.py
        - src/callbox/stages/fetch.py
      params:
        - fetch.records.${key}
      outs:
        - data/recordings/${key}
  ingest:
    foreach: ${datasets}
    do:
      cmd: python src/stage.py ingest ${key}
      deps:
        - data/recordings/${key}
        - data/digests/reviewed/${key}
        - src/callbox/annotations/audacity.py
        - src/callbox/annotations/boxes.py
        - src/callbox/annotations/cells.py
        - src/callbox/annotations/columns.py
        - src/callbox/annotations/delimited.py
        - src/callbox/annotations/folder.py
        - src/callbox/annotations/locating.py
        - src/callbox/annotations/lookup.py
        - src/callbox/annotations/marks.py
        - src/callbox/annotations/names.py
        - src/callbox/annotations/own_columns.py
        - src/callbox/annotations/placing.py
        - src/callbox/annotations/raven.py
        - src/callbox/annotations/reading.py
        - src/callbox/annotations/review.py
        - src/callbox/annotations/rows.py
        - src/callbox/annotations/sequences.py
        - src/callbox/annotations/types.py
        - src/callbox/annotations/unnamed.py
        - src/callbox/annotations/workbook.py
        - src/callbox/annotations/xeno_canto.py
        - src/callbox/audio/ffmpeg.py
        - src/callbox/audio/folder.py
        - src/callbox/audio/framing.py
        - src/callbox/audio/headers.py
        - src/callbox/audio/mixing.py
        - src/callbox/audio/recording.py
        - src/callbox/audio/sndfile.py
        - src/callbox/audio/stream.py
        - src/callbox/core/bands.py
        - src/callbox/core/files.py
        - src/callbox/core/geometry.py
        - src/callbox/core/image.py
        - src/callbox/core/outputs.py
        - src/callbox/core/parquet.py
        - src/callbox/core/suffixes.py
        - src/callbox/datasets/channels.py
        - src/callbox/datasets/clips.py
        - src/callbox/datasets/corrected.py
        - src/callbox/datasets/corrections.py
        - src/callbox/datasets/examples.py
        - src/callbox/datasets/ingest.py
        - src/callbox/datasets/limits.py
        - src/callbox/datasets/settings.py
        - src/callbox/datasets/tables.py
        - src/callbox/stages/ingest.py
      params:
        - datasets.${key}
      outs:
        - data/tables/${key}
        - data/truth/${key}.parquet
  spectrograms:
    foreach: ${datasets}
    do:
      cmd: python src/stage.py spectrograms ${key}
      deps:
        - data/recordings/${key}/audio
        - data/tables/${key}/recordings.parquet
        - src/callbox/audio/ffmpeg.py
        - src/callbox/audio/framing.py
        - src/callbox/audio/headers.py
        - src/callbox/audio/mixing.py
        - src/callbox/audio/recording.py
        - src/callbox/audio/sndfile.py
        - src/callbox/audio/stream.py
        - src/callbox/core/cluster.py
        - src/callbox/core/device.py
        - src/callbox/core/files.py
        - src/callbox/core/geometry.py
        - src/callbox/core/gpu_workers.py
        - src/callbox/core/image.py
        - src/callbox/core/parallel.py
        - src/callbox/core/parquet.py
        - src/callbox/spectrograms/compute.py
        - src/callbox/spectrograms/floor.py
        - src/callbox/spectrograms/power.py
        - src/callbox/spectrograms/read.py
        - src/callbox/spectrograms/write.py
        - src/callbox/stages/spectrograms.py
      params:
        - spectrogram
      outs:
        - data/spectrograms/${key}
  clips:
    cmd: python src/stage.py clips
    deps:
      - data/tables
      - data/spectrograms
      - src/callbox/core/files.py
      - src/callbox/core/geometry.py
      - src/callbox/core/image.py
      - src/callbox/core/parquet.py
      - src/callbox/datasets/clips.py
      - src/callbox/datasets/labelset.py
      - src/callbox/datasets/settings.py
      - src/callbox/datasets/splits.py
      - src/callbox/datasets/tables.py
      - src/callbox/project/assign_clips.py
      - src/callbox/project/roles.py
      - src/callbox/spectrograms/read.py
      - src/callbox/stages/clips.py
    params:
      - datasets
      - holdout
      - splits
      - spectrogram
    outs:
      - data/clips
  labels_calls:
    cmd: python src/stage.py labels calls
    deps:
      - data/clips
      - src/callbox/core/bands.py
      - src/callbox/core/files.py
      - src/callbox/core/geometry.py
      - src/callbox/core/image.py
      - src/callbox/core/parquet.py
      - src/callbox/datasets/clips.py
      - src/callbox/datasets/labelset.py
      - src/callbox/datasets/settings.py
      - src/callbox/labels/truth.py
      - src/callbox/project/roles.py
      - src/callbox/scores/matching.py
      - src/callbox/stages/labels.py
    params:
      - datasets
      - holdout
    outs:
      - data/labels/calls
  labels:
    foreach: ${baselines}
    do:
      cmd: python src/stage.py labels ${item}
      deps:
        - data/clips
        - data/truth
        - src/callbox/core/bands.py
        - src/callbox/core/files.py
        - src/callbox/core/geometry.py
        - src/callbox/core/image.py
        - src/callbox/core/parquet.py
        - src/callbox/datasets/clips.py
        - src/callbox/datasets/labelset.py
        - src/callbox/datasets/settings.py
        - src/callbox/labels/truth.py
        - src/callbox/project/roles.py
        - src/callbox/scores/matching.py
        - src/callbox/stages/labels.py
      params:
        - datasets
        - holdout
        - spectrogram
      outs:
        - data/labels/${item}
  init:
    cmd: python src/stage.py init
    deps:
      - data/digests/train.init
      - src/callbox/audio/ffmpeg.py
      - src/callbox/audio/framing.py
      - src/callbox/audio/headers.py
      - src/callbox/audio/mixing.py
      - src/callbox/audio/recording.py
      - src/callbox/audio/sndfile.py
      - src/callbox/audio/stream.py
      - src/callbox/core/bands.py
      - src/callbox/core/cluster.py
      - src/callbox/core/device.py
      - src/callbox/core/files.py
      - src/callbox/core/geometry.py
      - src/callbox/core/gpu_workers.py
      - src/callbox/core/image.py
      - src/callbox/core/parallel.py
      - src/callbox/core/parquet.py
      - src/callbox/datasets/clips.py
      - src/callbox/datasets/download.py
      - src/callbox/datasets/scenes/canvas.py
      - src/callbox/datasets/scenes/chance.py
      - src/callbox/datasets/scenes/disturbances.py
      - src/callbox/datasets/scenes/habits.py
      - src/callbox/datasets/scenes/scene.py
      - src/callbox/datasets/scenes/simulated.py
      - src/callbox/datasets/scenes/singing.py
      - src/callbox/datasets/scenes/soundscape.py
      - src/callbox/datasets/scenes/species.py
      - src/callbox/datasets/scenes/surroundings.py
      - src/callbox/datasets/simulate/noise.py
      - src/callbox/datasets/simulate/scene.py
      - src/callbox/datasets/simulate/voices.py
      - src/callbox/inference/detector.py
      - src/callbox/inference/fusion.py
      - src/callbox/models/integrity.py
      - src/callbox/models/loading.py
      - src/callbox/models/metadata.py
      - src/callbox/models/network/__init__.py
      - src/callbox/models/network/batched.py
      - src/callbox/models/network/checkpoint.py
      - src/callbox/models/network/compact.yaml
      - src/callbox/models/network/devices.py
      - src/callbox/models/network/model.py
      - src/callbox/models/network/swift.yaml
      - src/callbox/models/network/transfer.py
      - src/callbox/models/schedule.py
      - src/callbox/scores/matching.py
      - src/callbox/spectrograms/compute.py
      - src/callbox/spectrograms/floor.py
      - src/callbox/spectrograms/power.py
      - src/callbox/spectrograms/read.py
      - src/callbox/spectrograms/write.py
      - src/callbox/spectrograms/zoom.py
      - src/callbox/stages/init.py
      - src/callbox/training/__init__.py
      - src/callbox/training/batches.py
      - src/callbox/training/loss.py
      - src/callbox/training/pretraining.py
      - src/callbox/training/resuming.py
      - src/callbox/training/trainer.py
      - src/callbox/training/validation.py
    params:
      - train.init
      - train.network
      - pretrain
      - spectrogram
    outs:
      - models/init
  splitter:
    cmd: python src/stage.py splitter
    deps:
      - data/labels/calls
      - data/digests/teachers/any.splitter
      - src/callbox/audio/ffmpeg.py
      - src/callbox/audio/framing.py
      - src/callbox/audio/headers.py
      - src/callbox/audio/mixing.py
      - src/callbox/audio/recording.py
      - src/callbox/audio/sndfile.py
      - src/callbox/audio/stream.py
      - src/callbox/core/bands.py
      - src/callbox/core/cluster.py
      - src/callbox/core/device.py
      - src/callbox/core/files.py
      - src/callbox/core/geometry.py
      - src/callbox/core/gpu_workers.py
      - src/callbox/core/image.py
      - src/callbox/core/parallel.py
      - src/callbox/core/parquet.py
      - src/callbox/datasets/clips.py
      - src/callbox/datasets/labelset.py
      - src/callbox/datasets/scenes/canvas.py
      - src/callbox/datasets/scenes/chance.py
      - src/callbox/datasets/scenes/disturbances.py
      - src/callbox/datasets/scenes/habits.py
      - src/callbox/datasets/scenes/recorded.py
      - src/callbox/datasets/scenes/scene.py
      - src/callbox/datasets/scenes/simulated.py
      - src/callbox/datasets/scenes/singing.py
      - src/callbox/datasets/scenes/soundscape.py
      - src/callbox/datasets/scenes/species.py
      - src/callbox/datasets/scenes/surroundings.py
      - src/callbox/datasets/settings.py
      - src/callbox/datasets/store.py
      - src/callbox/datasets/training_calls.py
      - src/callbox/inference/detector.py
      - src/callbox/inference/fusion.py
      - src/callbox/models/integrity.py
      - src/callbox/models/loading.py
      - src/callbox/models/metadata.py
      - src/callbox/models/network/__init__.py
      - src/callbox/models/network/batched.py
      - src/callbox/models/network/checkpoint.py
      - src/callbox/models/network/compact.yaml
      - src/callbox/models/network/devices.py
      - src/callbox/models/network/model.py
      - src/callbox/models/network/splitter.py
      - src/callbox/models/network/swift.yaml
      - src/callbox/models/prompts.py
      - src/callbox/models/schedule.py
      - src/callbox/models/shipped.py
      - src/callbox/models/weights/splitter.onnx
      - src/callbox/models/weights/splitter.pt
      - src/callbox/project/roles.py
      - src/callbox/scores/matching.py
      - src/callbox/spectrograms/compute.py
      - src/callbox/spectrograms/excerpts.py
      - src/callbox/spectrograms/floor.py
      - src/callbox/spectrograms/from_audio.py
      - src/callbox/spectrograms/power.py
      - src/callbox/spectrograms/read.py
      - src/callbox/spectrograms/write.py
      - src/callbox/spectrograms/zoom.py
      - src/callbox/stages/splitter.py
      - src/callbox/training/__init__.py
      - src/callbox/training/batches.py
      - src/callbox/training/fine_tuning.py
      - src/callbox/training/lessons.py
      - src/callbox/training/loss.py
      - src/callbox/training/resuming.py
      - src/callbox/training/splitter.py
      - src/callbox/training/trainer.py
      - src/callbox/training/validation.py
    params:
      - splitter
    outs:
      - models/splitter
  train_calls:
    cmd: python src/stage.py train calls
    deps:
      - data/labels/calls
      - models/init
      - src/callbox/core/bands.py
      - src/callbox/core/cluster.py
      - src/callbox/core/device.py
      - src/callbox/core/files.py
      - src/callbox/core/geometry.py
      - src/callbox/core/gpu_workers.py
      - src/callbox/core/image.py
      - src/callbox/core/parallel.py
      - src/callbox/core/parquet.py
      - src/callbox/datasets/clips.py
      - src/callbox/datasets/labelset.py
      - src/callbox/datasets/scenes/canvas.py
      - src/callbox/datasets/scenes/chance.py
      - src/callbox/datasets/scenes/disturbances.py
      - src/callbox/datasets/scenes/habits.py
      - src/callbox/datasets/scenes/scene.py
      - src/callbox/datasets/scenes/simulated.py
      - src/callbox/datasets/scenes/singing.py
      - src/callbox/datasets/scenes/soundscape.py
      - src/callbox/datasets/scenes/species.py
      - src/callbox/datasets/scenes/surroundings.py
      - src/callbox/inference/detector.py
      - src/callbox/inference/fusion.py
      - src/callbox/models/integrity.py
      - src/callbox/models/loading.py
      - src/callbox/models/metadata.py
      - src/callbox/models/network/__init__.py
      - src/callbox/models/network/batched.py
      - src/callbox/models/network/checkpoint.py
      - src/callbox/models/network/compact.yaml
      - src/callbox/models/network/devices.py
      - src/callbox/models/network/model.py
      - src/callbox/models/network/swift.yaml
      - src/callbox/models/schedule.py
      - src/callbox/project/roles.py
      - src/callbox/scores/evaluation.py
      - src/callbox/scores/matching.py
      - src/callbox/spectrograms/power.py
      - src/callbox/spectrograms/read.py
      - src/callbox/spectrograms/zoom.py
      - src/callbox/stages/train.py
      - src/callbox/training/__init__.py
      - src/callbox/training/batches.py
      - src/callbox/training/curves.py
      - src/callbox/training/loss.py
      - src/callbox/training/models.py
      - src/callbox/training/resuming.py
      - src/callbox/training/trainer.py
      - src/callbox/training/validation.py
    params:
      - train
      - spectrogram
    outs:
      - models/calls
      - metrics/training/calls:
          cache: false
  train:
    foreach: ${baselines}
    do:
      cmd: python src/stage.py train ${item}
      deps:
        - data/labels/${item}
        - models/init
        - src/callbox/core/bands.py
        - src/callbox/core/cluster.py
        - src/callbox/core/device.py
        - src/callbox/core/files.py
        - src/callbox/core/geometry.py
        - src/callbox/core/gpu_workers.py
        - src/callbox/core/image.py
        - src/callbox/core/parallel.py
        - src/callbox/core/parquet.py
        - src/callbox/datasets/clips.py
        - src/callbox/datasets/labelset.py
        - src/callbox/datasets/scenes/canvas.py
        - src/callbox/datasets/scenes/chance.py
        - src/callbox/datasets/scenes/disturbances.py
        - src/callbox/datasets/scenes/habits.py
        - src/callbox/datasets/scenes/scene.py
        - src/callbox/datasets/scenes/simulated.py
        - src/callbox/datasets/scenes/singing.py
        - src/callbox/datasets/scenes/soundscape.py
        - src/callbox/datasets/scenes/species.py
        - src/callbox/datasets/scenes/surroundings.py
        - src/callbox/inference/detector.py
        - src/callbox/inference/fusion.py
        - src/callbox/models/integrity.py
        - src/callbox/models/loading.py
        - src/callbox/models/metadata.py
        - src/callbox/models/network/__init__.py
        - src/callbox/models/network/batched.py
        - src/callbox/models/network/checkpoint.py
        - src/callbox/models/network/compact.yaml
        - src/callbox/models/network/devices.py
        - src/callbox/models/network/model.py
        - src/callbox/models/network/swift.yaml
        - src/callbox/models/schedule.py
        - src/callbox/project/roles.py
        - src/callbox/scores/evaluation.py
        - src/callbox/scores/matching.py
        - src/callbox/spectrograms/power.py
        - src/callbox/spectrograms/read.py
        - src/callbox/spectrograms/zoom.py
        - src/callbox/stages/train.py
        - src/callbox/training/__init__.py
        - src/callbox/training/batches.py
        - src/callbox/training/curves.py
        - src/callbox/training/loss.py
        - src/callbox/training/models.py
        - src/callbox/training/resuming.py
        - src/callbox/training/trainer.py
        - src/callbox/training/validation.py
      params:
        - train
        - spectrogram
      outs:
        - models/${item}
        - metrics/training/${item}:
            cache: false
  propose_from_teacher:
    foreach: ${rounds}
    do:
      cmd: python src/stage.py propose ${key}
      deps:
        - models/${item.teacher}
        - data/digests/teachers/${key}
        - data/clips
        - src/callbox/audio/ffmpeg.py
        - src/callbox/audio/framing.py
        - src/callbox/audio/headers.py
        - src/callbox/audio/mixing.py
        - src/callbox/audio/recording.py
        - src/callbox/audio/sndfile.py
        - src/callbox/audio/stream.py
        - src/callbox/core/cluster.py
        - src/callbox/core/device.py
        - src/callbox/core/files.py
        - src/callbox/core/geometry.py
        - src/callbox/core/gpu_workers.py
        - src/callbox/core/image.py
        - src/callbox/core/parallel.py
        - src/callbox/core/parquet.py
        - src/callbox/datasets/clips.py
        - src/callbox/datasets/labelset.py
        - src/callbox/datasets/settings.py
        - src/callbox/datasets/store.py
        - src/callbox/inference/detector.py
        - src/callbox/inference/fusion.py
        - src/callbox/inference/proposals.py
        - src/callbox/labels/methods.py
        - src/callbox/labels/rule.py
        - src/callbox/models/integrity.py
        - src/callbox/models/loading.py
        - src/callbox/models/metadata.py
        - src/callbox/models/network/__init__.py
        - src/callbox/models/network/batched.py
        - src/callbox/models/network/checkpoint.py
        - src/callbox/models/network/compact.yaml
        - src/callbox/models/network/devices.py
        - src/callbox/models/network/model.py
        - src/callbox/models/network/swift.yaml
        - src/callbox/project/roles.py
        - src/callbox/spectrograms/compute.py
        - src/callbox/spectrograms/floor.py
        - src/callbox/spectrograms/from_audio.py
        - src/callbox/spectrograms/power.py
        - src/callbox/spectrograms/read.py
        - src/callbox/stages/propose.py
      params:
        - datasets
        - holdout
      outs:
        - data/proposals/${key}.parquet
  refine:
    foreach: ${rounds}
    do:
      cmd: python src/stage.py refine ${key}
      deps:
        - data/clips
        - data/tables
        - data/proposals/${key}.parquet
        - models/${item.teacher}
        - data/digests/teachers/${key}
        - models/splitter
        - src/callbox/annotations/audacity.py
        - src/callbox/annotations/boxes.py
        - src/callbox/annotations/cells.py
        - src/callbox/annotations/columns.py
        - src/callbox/annotations/delimited.py
        - src/callbox/annotations/folder.py
        - src/callbox/annotations/locating.py
        - src/callbox/annotations/lookup.py
        - src/callbox/annotations/marks.py
        - src/callbox/annotations/names.py
        - src/callbox/annotations/own_columns.py
        - src/callbox/annotations/placing.py
        - src/callbox/annotations/raven.py
        - src/callbox/annotations/reading.py
        - src/callbox/annotations/review.py
        - src/callbox/annotations/rows.py
        - src/callbox/annotations/sequences.py
        - src/callbox/annotations/types.py
        - src/callbox/annotations/unnamed.py
        - src/callbox/annotations/workbook.py
        - src/callbox/annotations/xeno_canto.py
        - src/callbox/audio/ffmpeg.py
        - src/callbox/audio/framing.py
        - src/callbox/audio/headers.py
        - src/callbox/audio/mixing.py
        - src/callbox/audio/recording.py
        - src/callbox/audio/sndfile.py
        - src/callbox/audio/stream.py
        - src/callbox/core/bands.py
        - src/callbox/core/cluster.py
        - src/callbox/core/device.py
        - src/callbox/core/files.py
        - src/callbox/core/geometry.py
        - src/callbox/core/gpu_workers.py
        - src/callbox/core/image.py
        - src/callbox/core/outputs.py
        - src/callbox/core/parallel.py
        - src/callbox/core/parquet.py
        - src/callbox/core/suffixes.py
        - src/callbox/datasets/clips.py
        - src/callbox/datasets/corrections.py
        - src/callbox/datasets/labelset.py
        - src/callbox/datasets/limits.py
        - src/callbox/datasets/settings.py
        - src/callbox/datasets/splits.py
        - src/callbox/datasets/store.py
        - src/callbox/datasets/tables.py
        - src/callbox/datasets/training_calls.py
        - src/callbox/inference/detector.py
        - src/callbox/inference/fusion.py
        - src/callbox/inference/proposals.py
        - src/callbox/inference/splitter.py
        - src/callbox/labels/borrowing.py
        - src/callbox/labels/call_lengths.py
        - src/callbox/labels/calls.py
        - src/callbox/labels/consensus.py
        - src/callbox/labels/corrected.py
        - src/callbox/labels/driver.py
        - src/callbox/labels/examples.py
        - src/callbox/labels/fused_clips.py
        - src/callbox/labels/guide.py
        - src/callbox/labels/guided.py
        - src/callbox/labels/methods.py
        - src/callbox/labels/outcomes.py
        - src/callbox/labels/pairing.py
        - src/callbox/labels/published.py
        - src/callbox/labels/rule.py
        - src/callbox/labels/selection.py
        - src/callbox/labels/splitter_views.py
        - src/callbox/labels/teacher_views.py
        - src/callbox/labels/teachers.py
        - src/callbox/labels/verdict.py
        - src/callbox/models/integrity.py
        - src/callbox/models/loading.py
        - src/callbox/models/metadata.py
        - src/callbox/models/network/__init__.py
        - src/callbox/models/network/batched.py
        - src/callbox/models/network/checkpoint.py
        - src/callbox/models/network/compact.yaml
        - src/callbox/models/network/devices.py
        - src/callbox/models/network/model.py
        - src/callbox/models/network/splitter.py
        - src/callbox/models/network/swift.yaml
        - src/callbox/models/prompts.py
        - src/callbox/models/shipped.py
        - src/callbox/models/weights/splitter.onnx
        - src/callbox/models/weights/splitter.pt
        - src/callbox/project/roles.py
        - src/callbox/project/round_teachers.py
        - src/callbox/project/rounds.py
        - src/callbox/spectrograms/compute.py
        - src/callbox/spectrograms/excerpts.py
        - src/callbox/spectrograms/floor.py
        - src/callbox/spectrograms/from_audio.py
        - src/callbox/spectrograms/power.py
        - src/callbox/spectrograms/read.py
        - src/callbox/spectrograms/zoom.py
        - src/callbox/stages/refine.py
      params:
        - datasets
        - holdout
        - rule
        - rounds.${key}
      outs:
        - data/labels/${key}
  train_round:
    foreach: ${rounds}
    do:
      cmd: python src/stage.py train ${key}
      deps:
        - data/labels/${key}
        - models/init
        - src/callbox/core/bands.py
        - src/callbox/core/cluster.py
        - src/callbox/core/device.py
        - src/callbox/core/files.py
        - src/callbox/core/geometry.py
        - src/callbox/core/gpu_workers.py
        - src/callbox/core/image.py
        - src/callbox/core/parallel.py
        - src/callbox/core/parquet.py
        - src/callbox/datasets/clips.py
        - src/callbox/datasets/labelset.py
        - src/callbox/datasets/scenes/canvas.py
        - src/callbox/datasets/scenes/chance.py
        - src/callbox/datasets/scenes/disturbances.py
        - src/callbox/datasets/scenes/habits.py
        - src/callbox/datasets/scenes/scene.py
        - src/callbox/datasets/scenes/simulated.py
        - src/callbox/datasets/scenes/singing.py
        - src/callbox/datasets/scenes/soundscape.py
        - src/callbox/datasets/scenes/species.py
        - src/callbox/datasets/scenes/surroundings.py
        - src/callbox/inference/detector.py
        - src/callbox/inference/fusion.py
        - src/callbox/models/integrity.py
        - src/callbox/models/loading.py
        - src/callbox/models/metadata.py
        - src/callbox/models/network/__init__.py
        - src/callbox/models/network/batched.py
        - src/callbox/models/network/checkpoint.py
        - src/callbox/models/network/compact.yaml
        - src/callbox/models/network/devices.py
        - src/callbox/models/network/model.py
        - src/callbox/models/network/swift.yaml
        - src/callbox/models/schedule.py
        - src/callbox/project/roles.py
        - src/callbox/project/rounds.py
        - src/callbox/scores/evaluation.py
        - src/callbox/scores/matching.py
        - src/callbox/spectrograms/power.py
        - src/callbox/spectrograms/read.py
        - src/callbox/spectrograms/zoom.py
        - src/callbox/stages/train.py
        - src/callbox/training/__init__.py
        - src/callbox/training/batches.py
        - src/callbox/training/curves.py
        - src/callbox/training/loss.py
        - src/callbox/training/models.py
        - src/callbox/training/resuming.py
        - src/callbox/training/trainer.py
        - src/callbox/training/validation.py
      params:
        - train
        - spectrogram
        - rounds.${key}
      outs:
        - models/${key}
        - metrics/training/${key}:
            cache: false
  evaluate_calls:
    cmd: python src/stage.py evaluate calls
    deps:
      - models/calls
      - data/tables
      - data/spectrograms
      - src/callbox/core/bands.py
      - src/callbox/core/cluster.py
      - src/callbox/core/device.py
      - src/callbox/core/files.py
      - src/callbox/core/geometry.py
      - src/callbox/core/gpu_workers.py
      - src/callbox/core/image.py
      - src/callbox/core/parallel.py
      - src/callbox/core/parquet.py
      - src/callbox/datasets/clips.py
      - src/callbox/datasets/labelset.py
      - src/callbox/datasets/tables.py
      - src/callbox/inference/detector.py
      - src/callbox/inference/fusion.py
      - src/callbox/inference/proposals.py
      - src/callbox/models/integrity.py
      - src/callbox/models/loading.py
      - src/callbox/models/metadata.py
      - src/callbox/models/network/__init__.py
      - src/callbox/models/network/batched.py
      - src/callbox/models/network/checkpoint.py
      - src/callbox/models/network/compact.yaml
      - src/callbox/models/network/devices.py
      - src/callbox/models/network/model.py
      - src/callbox/models/network/swift.yaml
      - src/callbox/scores/doubt.py
      - src/callbox/scores/evaluation.py
      - src/callbox/scores/holdout.py
      - src/callbox/scores/matching.py
      - src/callbox/spectrograms/read.py
      - src/callbox/stages/evaluate.py
    params:
      - holdout
    outs:
      - data/scores/calls
  evaluate:
    foreach: ${baselines}
    do:
      cmd: python src/stage.py evaluate ${item}
      deps:
        - models/${item}
        - data/tables
        - data/spectrograms
        - src/callbox/core/bands.py
        - src/callbox/core/cluster.py
        - src/callbox/core/device.py
        - src/callbox/core/files.py
        - src/callbox/core/geometry.py
        - src/callbox/core/gpu_workers.py
        - src/callbox/core/image.py
        - src/callbox/core/parallel.py
        - src/callbox/core/parquet.py
        - src/callbox/datasets/clips.py
        - src/callbox/datasets/labelset.py
        - src/callbox/datasets/tables.py
        - src/callbox/inference/detector.py
        - src/callbox/inference/fusion.py
        - src/callbox/inference/proposals.py
        - src/callbox/models/integrity.py
        - src/callbox/models/loading.py
        - src/callbox/models/metadata.py
        - src/callbox/models/network/__init__.py
        - src/callbox/models/network/batched.py
        - src/callbox/models/network/checkpoint.py
        - src/callbox/models/network/compact.yaml
        - src/callbox/models/network/devices.py
        - src/callbox/models/network/model.py
        - src/callbox/models/network/swift.yaml
        - src/callbox/scores/doubt.py
        - src/callbox/scores/evaluation.py
        - src/callbox/scores/holdout.py
        - src/callbox/scores/matching.py
        - src/callbox/spectrograms/read.py
        - src/callbox/stages/evaluate.py
      params:
        - holdout
      outs:
        - data/scores/${item}
  evaluate_round:
    foreach: ${rounds}
    do:
      cmd: python src/stage.py evaluate ${key}
      deps:
        - models/${key}
        - data/tables
        - data/spectrograms
        - src/callbox/core/bands.py
        - src/callbox/core/cluster.py
        - src/callbox/core/device.py
        - src/callbox/core/files.py
        - src/callbox/core/geometry.py
        - src/callbox/core/gpu_workers.py
        - src/callbox/core/image.py
        - src/callbox/core/parallel.py
        - src/callbox/core/parquet.py
        - src/callbox/datasets/clips.py
        - src/callbox/datasets/labelset.py
        - src/callbox/datasets/tables.py
        - src/callbox/inference/detector.py
        - src/callbox/inference/fusion.py
        - src/callbox/inference/proposals.py
        - src/callbox/models/integrity.py
        - src/callbox/models/loading.py
        - src/callbox/models/metadata.py
        - src/callbox/models/network/__init__.py
        - src/callbox/models/network/batched.py
        - src/callbox/models/network/checkpoint.py
        - src/callbox/models/network/compact.yaml
        - src/callbox/models/network/devices.py
        - src/callbox/models/network/model.py
        - src/callbox/models/network/swift.yaml
        - src/callbox/scores/doubt.py
        - src/callbox/scores/evaluation.py
        - src/callbox/scores/holdout.py
        - src/callbox/scores/matching.py
        - src/callbox/spectrograms/read.py
        - src/callbox/stages/evaluate.py
      params:
        - holdout
      outs:
        - data/scores/${key}
  labels_release:
    cmd: python src/stage.py release
    deps:
      - data/labels/${release.labels}
      - data/clips
      - src/callbox/core/files.py
      - src/callbox/core/geometry.py
      - src/callbox/core/image.py
      - src/callbox/core/parquet.py
      - src/callbox/datasets/clips.py
      - src/callbox/datasets/labelset.py
      - src/callbox/stages/release.py
    params:
      - holdout
    outs:
      - data/labels/release
  train_release:
    cmd: python src/stage.py train release
    deps:
      - data/labels/release
      - models/init
      - src/callbox/core/bands.py
      - src/callbox/core/cluster.py
      - src/callbox/core/device.py
      - src/callbox/core/files.py
      - src/callbox/core/geometry.py
      - src/callbox/core/gpu_workers.py
      - src/callbox/core/image.py
      - src/callbox/core/parallel.py
      - src/callbox/core/parquet.py
      - src/callbox/datasets/clips.py
      - src/callbox/datasets/labelset.py
      - src/callbox/datasets/scenes/canvas.py
      - src/callbox/datasets/scenes/chance.py
      - src/callbox/datasets/scenes/disturbances.py
      - src/callbox/datasets/scenes/habits.py
      - src/callbox/datasets/scenes/scene.py
      - src/callbox/datasets/scenes/simulated.py
      - src/callbox/datasets/scenes/singing.py
      - src/callbox/datasets/scenes/soundscape.py
      - src/callbox/datasets/scenes/species.py
      - src/callbox/datasets/scenes/surroundings.py
      - src/callbox/inference/detector.py
      - src/callbox/inference/fusion.py
      - src/callbox/models/integrity.py
      - src/callbox/models/loading.py
      - src/callbox/models/metadata.py
      - src/callbox/models/network/__init__.py
      - src/callbox/models/network/batched.py
      - src/callbox/models/network/checkpoint.py
      - src/callbox/models/network/compact.yaml
      - src/callbox/models/network/devices.py
      - src/callbox/models/network/model.py
      - src/callbox/models/network/swift.yaml
      - src/callbox/models/schedule.py
      - src/callbox/project/roles.py
      - src/callbox/scores/evaluation.py
      - src/callbox/scores/matching.py
      - src/callbox/spectrograms/power.py
      - src/callbox/spectrograms/read.py
      - src/callbox/spectrograms/zoom.py
      - src/callbox/stages/train.py
      - src/callbox/training/__init__.py
      - src/callbox/training/batches.py
      - src/callbox/training/curves.py
      - src/callbox/training/loss.py
      - src/callbox/training/models.py
      - src/callbox/training/resuming.py
      - src/callbox/training/trainer.py
      - src/callbox/training/validation.py
    params:
      - train
      - spectrogram
    outs:
      - models/release
      - metrics/training/release:
          cache: false
  summary:
    cmd: python src/stage.py summary
    deps:
      - data/scores
      - data/labels
      - data/truth
      - src/callbox/core/bands.py
      - src/callbox/core/files.py
      - src/callbox/core/geometry.py
      - src/callbox/core/image.py
      - src/callbox/core/parquet.py
      - src/callbox/datasets/clips.py
      - src/callbox/datasets/labelset.py
      - src/callbox/datasets/settings.py
      - src/callbox/labels/outcomes.py
      - src/callbox/labels/rule.py
      - src/callbox/labels/truth.py
      - src/callbox/project/roles.py
      - src/callbox/project/rounds.py
      - src/callbox/results/summary.py
      - src/callbox/scores/matching.py
      - src/callbox/stages/summary.py
    params:
      - datasets
      - holdout
      - baselines
      - rounds
      - rule
      - spectrogram
    outs:
      - metrics/holdout.csv:
          cache: false
    metrics:
      - metrics/summary.json:
          cache: false
  tables:
    cmd: python src/stage.py tables
    deps:
      - data/clips
      - data/proposals
      - data/labels
      - data/scores
      - metrics/training
      - metrics/summary.json
      - src/callbox/core/files.py
      - src/callbox/core/geometry.py
      - src/callbox/core/image.py
      - src/callbox/core/parquet.py
      - src/callbox/datasets/clips.py
      - src/callbox/datasets/labelset.py
      - src/callbox/datasets/limits.py
      - src/callbox/datasets/settings.py
      - src/callbox/labels/methods.py
      - src/callbox/labels/outcomes.py
      - src/callbox/labels/pairing.py
      - src/callbox/labels/published.py
      - src/callbox/labels/rule.py
      - src/callbox/project/plots.py
      - src/callbox/project/roles.py
      - src/callbox/project/rounds.py
      - src/callbox/results/analysis/label_tables.py
      - src/callbox/results/analysis/model_tables.py
      - src/callbox/results/analysis/rounds.py
      - src/callbox/stages/tables.py
    params:
      - datasets
      - holdout
      - baselines
      - rounds
      - rule
      - spectrogram
    outs:
      - metrics/tables:
          cache: false
      - metrics/plots:
          cache: false
  report:
    cmd: python src/stage.py report
    deps:
      - metrics/tables
      - metrics/plots
      - metrics/holdout.csv
      - data/clips
      - data/proposals
      - data/labels
      - data/scores
      - src/callbox/audio/ffmpeg.py
      - src/callbox/audio/framing.py
      - src/callbox/audio/headers.py
      - src/callbox/audio/mixing.py
      - src/callbox/audio/recording.py
      - src/callbox/audio/sndfile.py
      - src/callbox/audio/stream.py
      - src/callbox/core/files.py
      - src/callbox/core/geometry.py
      - src/callbox/core/image.py
      - src/callbox/core/parallel.py
      - src/callbox/core/parquet.py
      - src/callbox/datasets/clips.py
      - src/callbox/datasets/labelset.py
      - src/callbox/datasets/limits.py
      - src/callbox/datasets/settings.py
      - src/callbox/datasets/splits.py
      - src/callbox/labels/methods.py
      - src/callbox/labels/outcomes.py
      - src/callbox/labels/pairing.py
      - src/callbox/labels/published.py
      - src/callbox/labels/rule.py
      - src/callbox/project/plots.py
      - src/callbox/project/roles.py
      - src/callbox/project/rounds.py
      - src/callbox/results/analysis/intervals.py
      - src/callbox/results/analysis/label_tables.py
      - src/callbox/results/analysis/ranking.py
      - src/callbox/results/analysis/rounds.py
      - src/callbox/results/report/definitions.py
      - src/callbox/results/report/example.html
      - src/callbox/results/report/excerpts.py
      - src/callbox/results/report/figures.py
      - src/callbox/results/report/findings.py
      - src/callbox/results/report/gallery.py
      - src/callbox/results/report/mistakes.py
      - src/callbox/results/report/page.html
      - src/callbox/results/report/page.py
      - src/callbox/results/report/reasons.py
      - src/callbox/results/report/report.css
      - src/callbox/results/report/report.js
      - src/callbox/results/report/sections.py
      - src/callbox/results/report/tables.py
      - src/callbox/results/report/verdict.py
      - src/callbox/results/report/wording.py
      - src/callbox/results/viewer/__init__.py
      - src/callbox/results/viewer/player.js
      - src/callbox/results/viewer/spectrogram.js
      - src/callbox/results/viewer/viewer.css
      - src/callbox/scores/matching.py
      - src/callbox/spectrograms/read.py
      - src/callbox/stages/report.py
    params:
      - datasets
      - holdout
      - baselines
      - rounds
      - rule
      - spectrogram
      - simulate.sites
    outs:
      - report.html
plots:
  - steps:
      template: bar_horizontal
      x: f1_at_val_threshold
      y:
        metrics/tables/steps.csv: model
      title: Each step on the unseen site
      x_label: F1 at the validation threshold
      y_label: model
  - precision_recall:
      template: metrics/plots/by_model.json
      x: recall
      y:
        metrics/plots/precision_recall.csv: precision
      title: Precision against recall, unseen site
      x_label: recall
      y_label: precision
  - box_lengths:
      template: metrics/plots/by_model.json
      x: length_s
      y:
        metrics/plots/box_lengths.csv: share
      title: Box lengths in the bout datasets
      x_label: length (s)
      y_label: share of boxes up to this length
  - val_map:
      template: metrics/plots/by_model.json
      x: epoch
      y:
        metrics/plots/epochs.csv: val_map50
      title: Validation mAP
      x_label: epoch
      y_label: mAP at IoU 0.5
  - box_loss:
      template: metrics/plots/by_model.json
      x: epoch
      y:
        metrics/plots/epochs.csv: box_loss
      title: Box loss in training
      x_label: epoch
      y_label: box loss
  - val_f1:
      template: metrics/plots/by_model.json
      x: epoch
      y:
        metrics/plots/epochs.csv: val_f1
      title: F1 on the validation clips
      x_label: epoch
      y_label: best F1 at IoU 0.5
  - unseen_f1:
      template: metrics/plots/by_model.json
      x: epoch
      y:
        metrics/plots/epochs.csv: unseen_f1
      title: F1 on the unseen site (with keep_epochs)
      x_label: epoch
      y_label: best F1 at IoU 0.5
