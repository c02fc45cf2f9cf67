"""Precision, recall and F1 of boxes and of models."""
