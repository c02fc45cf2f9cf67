"""The library functions behind `detect`, `refine`, `score` and `compare`."""
