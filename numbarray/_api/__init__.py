"""Each public function, defined once, in a folder for its chapter of NumPy's reference."""
