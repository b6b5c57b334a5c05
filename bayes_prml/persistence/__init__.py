"""The model file, its schema and migrations, and atomic writing."""
