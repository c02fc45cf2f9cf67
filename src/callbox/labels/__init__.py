"""The methods that turn bout boxes into call boxes."""
