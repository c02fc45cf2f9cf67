# Like swift.yaml, but with more channels, and with square cells that are half as fine in time.
nc: 1
activation: nn.ReLU()
reg_max: 8

backbone:
  - [-1, 1, Conv, [32, 4, 4, 0]]  # 0: stride 4
  - [-1, 1, Conv, [48, 3, 2]]
  - [-1, 1, Bottleneck, [48, true, 1, [3, 3], 0.667]]  # 2: stride 8
  - [-1, 1, Conv, [80, 3, 2]]
  - [-1, 1, Bottleneck, [80, true, 1, [3, 3], 0.6]]  # 4: stride 16
  - [-1, 1, Conv, [96, 3, 2]]
  - [-1, 1, C3k2, [96, false, 0.667]]
  - [-1, 1, SPPF, [96, 3]]  # 7: stride 32

head:
  - [-1, 1, nn.Upsample, [null, 2, nearest]]
  - [[-1, 4], 1, Concat, [1]]
  - [-1, 1, Conv, [64, 1]]
  - [-1, 1, Bottleneck, [64]]  # 11: stride 16
  - [-1, 1, nn.Upsample, [null, 2, nearest]]
  - [[-1, 2], 1, Concat, [1]]
  - [-1, 1, Conv, [48, 1]]  # 14: stride 8
  # Stride 32 costs next to nothing, and lets a box span a whole clip, as bout boxes do.
  - [[14, 11, 7], 1, Detect, [nc]]
