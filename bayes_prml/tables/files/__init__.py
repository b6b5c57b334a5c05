"""From a file or a DataFrame to its cells, with one module for each format, and from results to CSV."""
