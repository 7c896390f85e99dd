"""CPython's C API and raw memory, for Numba. An object is its address, and 0 is NULL."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ..._ir.instructions import Field
from ...cpu._kernels.memory import I8, I64, WORD, words_at
from ...cpu._kernels.target import inlined

_INT, _DOUBLE, _VOID = types.int32, types.float64, types.void


def _c(name: str, result: Any, arity: int) -> Any:
    return types.ExternalFunction(name, result(*[WORD] * arity))


incref, decref = _c("Py_IncRef", _VOID, 1), _c("Py_DecRef", _VOID, 1)  # Both pass over NULL.
allocate_object = _c("PyType_GenericAlloc", WORD, 2)
malloc, free = _c("PyMem_Malloc", WORD, 1), _c("PyMem_Free", _VOID, 1)
no_memory = _c("PyErr_NoMemory", WORD, 0)
error_occurred, clear_error = _c("PyErr_Occurred", WORD, 0), _c("PyErr_Clear", _VOID, 0)
fetch_error, normalize_error = _c("PyErr_Fetch", _VOID, 3), _c("PyErr_NormalizeException", _VOID, 3)
set_traceback = _c("PyException_SetTraceback", _INT, 2)
new_integer, integer_value = _c("PyLong_FromLongLong", WORD, 1), _c("PyLong_AsSsize_t", WORD, 1)
index_value = _c("PyLong_AsLongLong", WORD, 1)  # It is slower, but takes NumPy's integers too.
new_float = types.ExternalFunction("PyFloat_FromDouble", WORD(_DOUBLE))
float_value = _c("PyFloat_AsDouble", _DOUBLE, 1)
real_part = _c("PyComplex_RealAsDouble", _DOUBLE, 1)
imaginary_part = _c("PyComplex_ImagAsDouble", _DOUBLE, 1)
new_tuple, set_tuple_item = _c("PyTuple_New", WORD, 1), _c("PyTuple_SetItem", _INT, 3)
tuple_size, tuple_item = _c("PyTuple_Size", WORD, 1), _c("PyTuple_GetItem", WORD, 2)
list_size, list_item = _c("PyList_Size", WORD, 1), _c("PyList_GetItem", WORD, 2)
set_list_item, list_as_tuple = _c("PyList_SetItem", _INT, 3), _c("PyList_AsTuple", WORD, 1)
dict_size, dict_item = _c("PyDict_Size", WORD, 1), _c("PyDict_GetItemWithError", WORD, 2)
set_default = _c("PyDict_SetDefault", WORD, 3)
new_bytes, bytes_address = _c("PyBytes_FromStringAndSize", WORD, 2), _c("PyBytes_AsString", WORD, 1)
new_bytearray = _c("PyByteArray_FromStringAndSize", WORD, 2)
bytearray_address = _c("PyByteArray_AsString", WORD, 1)
length, get_item = _c("PyObject_Size", WORD, 1), _c("PyObject_GetItem", WORD, 2)
compare = types.ExternalFunction("PyObject_RichCompareBool", _INT(WORD, WORD, _INT))
vectorcall = _c("PyObject_Vectorcall", WORD, 4)
call_without_arguments = _c("PyObject_CallNoArgs", WORD, 1)
call_with = _c("PyObject_CallOneArg", WORD, 2)
new_method = _c("PyMethod_New", WORD, 2)
release_gil, acquire_gil = _c("PyEval_SaveThread", WORD, 0), _c("PyEval_RestoreThread", _VOID, 1)
copy_bytes = _c("memcpy", WORD, 3)

PY_EQ = 2
ARGUMENT_COUNT = 2**63 - 1  # A mask. The top bit is PY_VECTORCALL_ARGUMENTS_OFFSET.
# What the engine's functions give in place of an object. No object has these addresses.
ERROR, MISS, DONE = 0, 1, 2


@inlined
def field(state: Any, owner: int, name: Field) -> int:
    return words_at(owner + state[name.value])[0]


@inlined
def number(state: Any, owner: int, name: Field) -> int:
    return integer_value(field(state, owner, name))


@inlined
def give(state: Any, owner: int, name: Field, value: int) -> None:
    """Fill an empty slot, which takes over the reference."""
    words_at(owner + state[name.value])[0] = value


@inlined
def share(state: Any, owner: int, name: Field, value: int) -> None:
    """Fill an empty slot with a new reference."""
    incref(value)
    give(state, owner, name, value)


@inlined
def replace(state: Any, owner: int, name: Field, value: int) -> None:
    old = field(state, owner, name)
    if old != value:
        share(state, owner, name, value)
        decref(old)


def _reader(bits: int) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = builder.inttoptr(arguments[0], ir.IntType(bits).as_pointer())
        return builder.zext(builder.load(pointer, align=1), I64)

    return intrinsic(lambda _, address: (WORD(WORD), lower))


read_8, read_16, read_32, read_64 = map(_reader, (8, 16, 32, 64))


def _checked(method: str) -> Any:
    kind = types.Tuple((WORD, types.boolean))

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        both = getattr(builder, method)(*arguments)
        return context.make_tuple(builder, kind, [builder.extract_value(both, i) for i in (0, 1)])

    return intrinsic(lambda _, a, b: (kind(WORD, WORD), lower))


# Each gives its result, and whether that has overflowed.
checked_add, checked_subtract, checked_multiply = (
    _checked(f"s{name}_with_overflow") for name in ("add", "sub", "mul")
)


@intrinsic
def bit_length(_: Any, value: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sub(I64(64), builder.ctlz(arguments[0], ir.IntType(1)(0)))

    return WORD(WORD), lower


@intrinsic
def call_c(_: Any, function: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Call a function of up to four words that returns a C int. It ignores those that it lacks."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.IntType(32), [I64] * 4)
        status = builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), arguments[1:])
        return builder.sext(status, I64)

    return WORD(WORD, WORD, WORD, WORD, WORD), lower


@intrinsic
def address_of(_: Any, words: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ptrtoint(builder.bitcast(arguments[0], I8.as_pointer()), I64)

    return WORD(words), lower
