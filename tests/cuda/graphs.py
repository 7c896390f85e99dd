"""A stand-in for the driver's graphs, which launches each node through the driver's stand-in."""

import ctypes
import struct

functions = {}  # By the numbers that stand for their addresses.


def address_of(function):
    functions[id(function)] = function
    return id(function)


class StandInGraph:
    """As the driver does, it copies a node's parameters when it is made and when it is updated."""

    made, updated = 0, 0

    def __init__(self, driver, descriptions):
        self._driver, self._descriptions = driver, descriptions
        self._nodes = [self._copy(description) for description in descriptions]
        StandInGraph.made += 1

    @staticmethod
    def _copy(description):
        function, *sizes, table = struct.unpack("Q7I4xQ", ctypes.string_at(description, 48))
        memory = ctypes.create_string_buffer(ctypes.string_at(description, table - description))
        words, offsets = (ctypes.c_int64 * 4096).from_address(table), []
        # The last parameter is the block's last word.
        while not offsets or offsets[-1] + 8 < table - description:
            offsets.append(words[len(offsets)] - description)
        return functions[function], sizes, memory, offsets

    def updater(self, numbers):
        def update():
            for number in numbers:
                self._nodes[number] = self._copy(self._descriptions[number])
                StandInGraph.updated += 1

        return update

    def launch(self, stream):
        for function, sizes, memory, offsets in self._nodes:
            configuration = ctypes.create_string_buffer(struct.pack("7I4xQ", *sizes, stream))
            pointers = [ctypes.addressof(memory) + offset for offset in offsets]
            slots = (ctypes.c_void_p * len(pointers))(*pointers)
            self._driver.launch_kernel(
                ctypes.byref(configuration), function, ctypes.byref(slots), None
            )
