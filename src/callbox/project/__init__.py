"""Making a DVC project and adding datasets to it."""
