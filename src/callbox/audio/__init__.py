"""Finding, checking and decoding recordings."""
