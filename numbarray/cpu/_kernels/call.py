"""The one function that Python calls: it unpacks the arguments and runs a walker."""

from numba import types

from ..._codegen.target import Function
from .memory import WORD, call_kernel, stack_allocator, words_at
from .specs import MAX_OPERANDS, CallSpec
from .target import kernel

is_integer = types.ExternalFunction("PyIndex_Check", types.int32(WORD))
integer_value = types.ExternalFunction("PyLong_AsLongLong", WORD(WORD))
bytes_address = types.ExternalFunction("PyBytes_AsString", WORD(WORD))
new_integer = types.ExternalFunction("PyLong_FromLongLong", WORD(WORD))
release_gil = types.ExternalFunction("PyEval_SaveThread", WORD())
acquire_gil = types.ExternalFunction("PyEval_RestoreThread", types.void(WORD))


def build(spec: CallSpec) -> Function:
    allocate_words = stack_allocator(8 * (7 + MAX_OPERANDS))  # The thread pool takes three more.

    @kernel
    def call(self: int, objects: int, count: int) -> int:
        """call(table, start, stop, *operands), by Python's METH_FASTCALL convention.

        Each argument is an int, or bytes that stand for their address. The table begins with the
        walker's address and whether to release the GIL. The walker gets a list of words: the
        address of the rest of the table, then the operands, and then 0 as the worker's number.
        """
        address = allocate_words()
        values, items = words_at(address), words_at(objects)
        for i in range(count):
            item = items[i]
            values[i] = integer_value(item) if is_integer(item) else bytes_address(item)
        values[count] = 0
        table, start, stop = words_at(values[0]), values[1], values[2]
        values[2] = values[0] + 16
        thread = release_gil() if table[1] else 0
        call_kernel(table[0], address + 16, start, stop)
        if table[1]:
            acquire_gil(thread)
        return new_integer(0)

    return call
