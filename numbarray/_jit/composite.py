"""Objects of ours that hold arrays, and that `jit` can therefore take and return."""

from typing import ClassVar


class Composite:
    """`_parts` and `_memos` name the attributes that are all there is to the object.

    A memo is None until it is first needed, and follows from parts that never change. So a traced
    function may fill it. That trace computes it in each replay, and serves objects that lack it.
    """

    _parts: ClassVar[tuple[str, ...]] = ()
    _memos: ClassVar[tuple[str, ...]] = ()
    _hooks: ClassVar[tuple[str, ...]] = ()  # The methods of a user's subclass that our code calls.
