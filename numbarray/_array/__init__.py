"""`NDArray`, and running planned calls on arrays.

The class's methods call the other modules here, which in turn make arrays. So these modules
import each other by module, never by name, and `ndarray` is loaded first.
"""

from .ndarray import NDArray

__all__ = ["NDArray"]
