"""Turn boxes around bouts of bird song into one box per call, and train a call detector on them."""
