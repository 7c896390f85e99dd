"""The records that Python and the engine share. All are runs of 64-bit words."""

from enum import IntEnum, auto

from ..._ir.instructions import Field

BINDING_SETS, WAYS = 2048, 4  # A binding can only be in one set. Each way is a hash and an address.
INTERNED_LAYOUTS = 8192
PATIENCE_SLOTS = 16384
REUSED_ELEMENTS = 8
ELEMENT_BYTES = 16
MOST_STRINGS = 1024


class State(IntEnum):
    """The engine's one global record. It begins with the offset of each `Field`."""

    IS_PAUSED = len(Field)  # During a dry run, Python serves every call.
    SPARE_FRAME = auto()
    TURN = auto()  # It counts evictions, and so picks the next victim.
    # Addresses of tables and counters.
    BINDINGS = auto()
    LAYOUTS = auto()
    PATIENCE = auto()  # For each hash of a class: the misses to go before a dry run.
    ELEMENTS = auto()
    LAUNCHED = auto()
    # Objects.
    NONE = auto()
    TRUE = auto()
    FALSE = auto()
    INT = auto()
    FLOAT = auto()
    TUPLE = auto()
    LIST = auto()
    SLICE = auto()
    ARRAY = auto()
    LAZY_LAYOUT = auto()
    SCALAR_LAYOUT = auto()
    BORROWED_BUFFER = auto()
    KINDS = auto()  # A dict from every other type that an argument may have to its `Kind`.
    STRINGS = auto()  # A dict from each string that was an argument to the first equal one.
    ROUTINES = auto()  # A dict from the bytes of a class's key to a list of routines.
    TRACES = auto()
    OBSERVERS = auto()
    LEARNER = auto()
    TRIM = auto()
    RAISE_LATER = auto()


class Kind(IntEnum):
    OTHER = 0
    CONSTANT = auto()
    INTEGER = auto()
    REAL = auto()
    COMPLEX = auto()
    STRING = auto()


class Entry(IntEnum):
    """What follows the header of an entry point's callable."""

    VECTORCALL = 0
    STATE = auto()
    FUNCTION = auto()  # The Python path.
    WRAPPER = auto()
    OPERANDS = auto()  # A bit for each position whose integers do not select a binding.
    HAS_VIEWS = auto()  # Whether a routine of it leaves memory alone, and so may run in `fuse`.


class Counter(IntEnum):
    """The fields of a `Pool`."""

    ALLOCATED = 0
    PEAK = auto()
    RESERVED = auto()
    REQUESTS = auto()
    CACHE_LIMIT = auto()
    IS_CHOOSY = auto()


class Routine(IntEnum):
    """The header of a routine. The first values of its registers follow, and then its code.

    Its registers begin at `FIRST_REGISTER`: the objects that a binding owns, those that a run owns,
    the rest of what a binding keeps, the other constants, and last the temporaries.
    """

    BOUND_OBJECTS = 0
    RUN_OBJECTS = auto()
    KEPT = auto()
    PRESET = auto()
    BIND_CODE = auto()  # These two are offsets in bytes.
    RUN_CODE = auto()
    LAUNCHES = auto()
    TOUCHES_MEMORY = auto()
    REGISTERS = auto()


class Binding(IntEnum):
    """A routine, bound to particular layouts. Its key follows, and then the registers it keeps."""

    ROUTINE = 0
    USERS = auto()
    KEY_WORDS = auto()
    KEY = auto()


# A frame is a call's working memory. These are the starts of its parts, the first three of which
# are registers: the call's inputs, the routine's own, and the inputs of a binding.
FIRST_INPUT, FIRST_REGISTER, FIRST_BOUND_INPUT = 0, 64, 3840
KEY, CLASS_KEY, HEADER = 4096, 4224, 4608
NEXT_FRAME, HELD_LIST, FRAME_WORDS = HEADER, HEADER + 1, HEADER + 2
