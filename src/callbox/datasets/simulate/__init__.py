"""Simulated soundscapes with known calls: the demo's sites, and pretraining."""
