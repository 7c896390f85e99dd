"""What a kernel declares about its launches."""

from typing import Literal, NamedTuple, TypeAlias

Extents: TypeAlias = tuple[int, int, int]
# NVCC declares signed integers as unsigned, and often pointers too, so "integer" covers all three.
# "untyped" has only a size. "opaque" is a texture, sampler or surface.
Kind: TypeAlias = Literal["integer", "signed", "float", "pointer", "struct", "untyped", "opaque"]


class Parameter(NamedTuple):
    kind: Kind
    nbytes: int
    declaration: str  # For messages.
    alignment: int = 1  # Of the memory that a pointer points to.


class Signature(NamedTuple):
    name: str
    parameters: tuple[Parameter, ...]
    most_threads: int | None = None  # From .maxntid, which bounds only the product.
    required_block: Extents | None = None  # From .reqntid.


def three_extents(values: list[int]) -> Extents:
    x, y, z = [*values, 1, 1][:3]
    return x, y, z
