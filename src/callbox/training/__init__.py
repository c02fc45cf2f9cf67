"""Training a network on a label set."""

import callbox.models.network  # noqa: F401 (before any module here imports ultralytics)
