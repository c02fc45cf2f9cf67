# `make splitter` runs this. It is a DVC repository of its own, so that the main pipeline never does.
stages:
  splitter:
    cmd: python build.py
    deps:
      - build.py
      - ../src/callbox/datasets/scenes/canvas.py
      - ../src/callbox/datasets/scenes/chance.py
      - ../src/callbox/datasets/scenes/habits.py
      - ../src/callbox/datasets/scenes/scene.py
      - ../src/callbox/datasets/scenes/simulated.py
      - ../src/callbox/datasets/scenes/singing.py
      - ../src/callbox/datasets/scenes/species.py
      - ../src/callbox/datasets/scenes/surroundings.py
      - ../src/callbox/models/network/splitter.py
      - ../src/callbox/models/prompts.py
      - ../src/callbox/spectrograms/power.py
      - ../src/callbox/spectrograms/zoom.py
      - ../src/callbox/training/lessons.py
      - ../src/callbox/training/loss.py
      - ../src/callbox/training/splitter.py
      - ../src/callbox/training/trainer.py
    params:
      - params.yaml:
    outs:
      - ../src/callbox/models/weights/splitter.onnx:
          cache: false
      - ../src/callbox/models/weights/splitter.pt:
          cache: false
