"""Contracts between the array and its backends: protocol, registry, memory, kernel cache."""
