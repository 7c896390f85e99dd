"""What only the array offers: its flags, its flat iterator and its Python values."""
