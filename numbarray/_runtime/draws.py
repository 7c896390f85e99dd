"""The state of a random generator, which `jit` advances at each replay."""

import struct
import threading

pack_word = struct.Struct("Q").pack


class DrawCounter:
    """Philox's key, and the number of the next draw. A draw fills one array, of any size."""

    def __init__(self, key: int, draw: int) -> None:
        self.key, self.draw = key, draw
        self._lock = threading.Lock()

    def advance(self, draws: int) -> tuple[int, int]:
        """Take so many draws. Return the number of the first, and the key."""
        with self._lock:
            first = self.draw
            self.draw = (first + draws) % 2**64
            return first, self.key
