"""Withdrawing the buffer protocol once PyTorch is imported.

`torch.asarray` prefers it to DLPack, and reads any buffer as float32 whatever its format. An
exporter cannot tell that request from another. `x.data` still gives a memoryview.
"""

from .._core.array import NDArray

delattr(NDArray, "__buffer__")
