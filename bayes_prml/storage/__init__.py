"""Reading tables, encoding their columns, and writing results and model files."""
