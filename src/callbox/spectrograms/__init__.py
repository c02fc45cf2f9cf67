"""Computing spectrograms, storing them and reading them back."""
