"""From recorded calls to a few kernels: `graph`, then `schedule`, `merging` and `program`."""
