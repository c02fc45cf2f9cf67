"""The tables and curves that show what each round did."""
