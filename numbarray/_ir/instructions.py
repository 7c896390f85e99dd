"""The instructions of routines, which the compiled fast path interprets.

An instruction is eight 16-bit numbers: its `Op`, the register for its result, and the registers of
its operands a, b, c and so on. A register holds an int64, a float's bits or an object's address.
A guard that does not hold, or a result that overflows, is a *miss*: the routine is abandoned.
"""

from enum import IntEnum, auto

INSTRUCTION_NUMBERS = 8


class Op(IntEnum):
    # Python's arithmetic on integers.
    MOVE = 0
    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    FLOOR_DIVIDE = auto()
    REMAINDER = auto()
    AND = auto()
    OR = auto()
    XOR = auto()
    SHIFT_LEFT = auto()
    SHIFT_RIGHT = auto()
    MINIMUM = auto()
    MAXIMUM = auto()
    BIT_LENGTH = auto()
    # Conversions between the bits of numbers.
    PAIR = auto()  # The low halves of a and b, as one word.
    INTEGER_TO_DOUBLE = auto()
    DOUBLE_TO_FLOAT = auto()
    FLOAT_TO_DOUBLE = auto()
    # Guards.
    EQUAL = auto()
    NOT_EQUAL = auto()
    LESS = auto()
    LESS_EQUAL = auto()
    RETURNS = auto()  # That calling a gives b.
    # Memory.
    ADDRESS = auto()  # That of register a.
    RELOCATE = auto()  # Add the address a to the c words that begin b words after it.
    READ = auto()  # The unsigned integer of b bytes at the address a.
    FIELD = auto()  # The object in the `Field` b of the object a.
    NUMBER = auto()  # The integer in it.
    UNBOX = auto()
    CALL_C = auto()  # The status that a(b, c, d, e) returns. If f, the GIL is released meanwhile.
    CALL_PYTHON_IF = auto()  # If a, call b with the integer c.
    DROP = auto()  # Drop the reference in register a now.
    # These give a new reference, which the routine drops when it ends.
    BOX_INTEGER = auto()
    BOX_DOUBLE = auto()
    BOX_BOOL = auto()
    ITEM = auto()  # a[b].
    CALL_PYTHON = auto()  # a(b), or a() if b is 0.
    LAYOUT = auto()  # The one of b axes whose dtype, device, shape and strides lie at address a.
    TAKE = auto()  # A buffer of class c and b bytes, from allocator a or else by calling d(b).
    ARRAY = auto()  # One of buffer a, address b, layout c and write flag d. It may view an array e.
    ELEMENT = auto()  # A 0-d array of layout a and b bytes, in host memory of its own.
    # The ends of a routine's two parts.
    BOUND = auto()
    RETURN = auto()


class Field(IntEnum):
    """The parts of objects that the fast path reads. Where each lies is found at run time."""

    TYPE = 0
    REFERENCES = auto()
    # Of an array.
    BUFFER = auto()
    ADDRESS = auto()
    LAYOUT = auto()
    WRITEABLE = auto()
    BASE = auto()
    WEAK_REFERENCES = auto()
    # Of a buffer.
    BUFFER_ADDRESS = auto()
    BUFFER_BYTES = auto()
    ALLOCATOR = auto()
    LEASE = auto()
    OWNER = auto()
    BUFFER_WRITEABLE = auto()
    # Of a layout.
    SHAPE = auto()
    STRIDES = auto()
    DTYPE = auto()
    DEVICE = auto()
    # Of an allocator.
    POOL = auto()
    COUNTERS = auto()
    BLOCK_SIZE = auto()
    FREE = auto()
    PUSH = auto()
    POP = auto()
    # Of a slice.
    START = auto()
    STOP = auto()
    STEP = auto()
