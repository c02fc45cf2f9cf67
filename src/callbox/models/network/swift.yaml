# The default network, for 128 × 256 × 1 images. Rows are ultralytics' [from, repeats, module, arguments].
# Many calls last under 8 frames, so a cell is half as many frames wide as it is bands high.
# ONNX Runtime folds ReLU into each convolution and works on channels in groups of 16.
nc: 1
activation: nn.ReLU()
reg_max: 1  # plain distances, which may be negative: a call can then lie beside its cell's centre

backbone:
  - [-1, 1, Conv, [16, [4, 4], [4, 2], [0, 1]]]  # 0: cells of 4 bands × 2 frames
  - [-1, 1, Conv, [32, 3, 2]]
  - [-1, 1, Bottleneck, [32, true, 1, [3, 3], 0.5]]  # 2: 8 × 4
  - [-1, 1, Conv, [64, 3, 2]]
  - [-1, 1, Bottleneck, [64, true, 1, [3, 3], 0.5]]  # 4: 16 × 8
  - [-1, 1, Conv, [80, 3, 2]]
  - [-1, 1, C3k2, [80, false, 0.6]]
  - [-1, 1, SPPF, [80, 5]]  # 7: 32 × 16

head:
  - [-1, 1, nn.Upsample, [null, 2, nearest]]
  - [[-1, 4], 1, Concat, [1]]
  - [-1, 1, Conv, [48, 1]]
  - [-1, 1, Bottleneck, [48]]  # 11: 16 × 8
  - [-1, 1, nn.Upsample, [null, 2, nearest]]
  - [[-1, 2], 1, Concat, [1]]
  - [-1, 1, Conv, [32, 1]]  # 14: 8 × 4
  - [7, 1, Conv, [80, 3, 2]]  # 15: 64 × 32, for calls of a second and more
  - [[14, 11, 7, 15], 1, Detect, [nc]]
