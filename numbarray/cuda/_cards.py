"""Which cards can run our kernels, and which extra compiles for them.

`scripts/cuda_extra.py` runs this file before anything is installed, so it imports only the standard
library.
"""

import ctypes
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

OLDEST = 7, 0  # Before it there are no ordered memory accesses, which reductions and scans need.
OLDEST_FOR_CUDA_13 = 7, 5
_MAJOR, _MINOR = 75, 76  # The CUdevice_attributes of the compute capability.


class CardLike(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def capability(self) -> tuple[int, int]: ...


class Card(NamedTuple):
    name: str
    capability: tuple[int, int]


def installed(library: Any) -> list[Card]:
    """The cards that the driver finds, if it starts. `library` is the driver as ctypes loads it."""
    count, device, major, minor = (ctypes.c_int() for _ in range(4))
    if library.cuInit(0) or library.cuDeviceGetCount(ctypes.byref(count)):
        return []
    cards, name = [], ctypes.create_string_buffer(256)
    for index in range(count.value):
        if not (
            library.cuDeviceGet(ctypes.byref(device), index)
            or library.cuDeviceGetName(name, len(name), device)
            or library.cuDeviceGetAttribute(ctypes.byref(major), _MAJOR, device)
            or library.cuDeviceGetAttribute(ctypes.byref(minor), _MINOR, device)
        ):
            cards.append(Card(name.value.decode(), (major.value, minor.value)))
    return cards


def extra_for(driver_version: int, cards: Sequence[CardLike]) -> str:
    """Newer drivers run older toolkits' code, and some report a CUDA that has left their card."""
    needs_cuda_12 = any(OLDEST <= card.capability < OLDEST_FOR_CUDA_13 for card in cards)
    return "cu12" if needs_cuda_12 or driver_version < 13000 else "cu13"


def problem(card: CardLike, toolkit: int | None = None) -> str | None:
    """Why a card cannot run kernels from that major version of CUDA, or from any."""
    if card.capability < OLDEST:
        reason = "numbarray needs {}.{} or later".format(*OLDEST)
    elif card.capability < OLDEST_FOR_CUDA_13 and toolkit and toolkit >= 13:
        reason = (
            f"CUDA {toolkit}, which is installed, does not compile for it: "
            "install 'numbarray[cu12]' in a new environment"
        )
    else:
        return None
    return "the {} has compute capability {}.{}, and {}".format(card.name, *card.capability, reason)


def problem_of_all(cards: Sequence[CardLike], toolkit: int | None = None) -> str | None:
    """The cards' problems, if none of them can be used."""
    problems = dict.fromkeys(problem(card, toolkit) or "" for card in cards)
    return "; ".join(problems) if problems and all(problems) else None
