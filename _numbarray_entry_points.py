"""What other packages load through entry points.

It stands outside the package, so that loading it does not import numbarray into every program that
uses one of them.
"""

from typing import Any


def register_dask_sizes(sizeof: Any) -> None:
    """Dask calls the inner function when it first meets an object of numbarray's."""

    @sizeof.register_lazy("numbarray")
    def register() -> None:
        from numbarray import NDArray
        from numbarray._interop.dask_sizes import stored_bytes

        sizeof.register(NDArray, stored_bytes)
