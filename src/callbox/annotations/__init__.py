"""Annotation tables: reading them as people have them, finding their recordings, and writing them."""
