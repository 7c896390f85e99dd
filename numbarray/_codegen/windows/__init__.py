"""Folding a window, written once for both backends. `_ir/windows.py` has the terms."""
