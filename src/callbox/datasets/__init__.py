"""From recordings and annotations to clips, splits and label sets."""
