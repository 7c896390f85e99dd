"""The part of `linalg` that other chapters build on."""
