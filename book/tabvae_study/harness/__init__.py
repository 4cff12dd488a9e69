"""What runs the experiments: the cache, the grids, the records and their checks."""
