"""NumPy's rules, applied once: from the layouts of the operands to a memoised `Call`."""
