"""The versions of stored formats."""

import pickle
from typing import Any


def check_version(version: Any, newest: int, subject: str) -> None:
    if version not in range(1, newest + 1):
        raise pickle.UnpicklingError(
            f"this {subject} was pickled in format {version!r}, and this release of numbarray "
            f"reads formats up to {newest}: upgrade it"
        )
