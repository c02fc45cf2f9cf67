"""What a finished run shows: its summary, tables and report."""
