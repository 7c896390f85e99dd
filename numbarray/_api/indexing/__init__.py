"""Taking, putting and choosing elements."""
