"""Networks, their metadata, and opening a model file."""
