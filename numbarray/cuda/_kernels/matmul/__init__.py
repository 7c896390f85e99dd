"""The matrix product's kernels: one for small matrices, and three tiers of tiled ones."""
