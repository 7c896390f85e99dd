"""Lines that apply an operation of the table, in any of its spellings."""

import numpy as np

from numbarray._ops import derived
from numbarray._scalar.table import OPERATIONS

from ..helpers import INEXACT, INEXACT_IF_COMPLEX, float_limits, kind, widen
from . import differences
from .bounds import precise, same, ulp, within
from .operands import OVERLAPS
from .program import Step
from .values import dtype_text, numpy_scalar, python_scalar

# `real` and `imag` are views.
NAMES = sorted(set(OPERATIONS) - {"real", "imag"})
DERIVED = sorted(derived.FUNCTIONS)
INEXACT_DERIVED = {"deg2rad", "rad2deg", "exp2", "float_power"}
ARITHMETIC = {
    **{"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "floor_divide": "//"},
    **{"remainder": "%", "pow": "**", "bitwise_and": "&", "bitwise_or": "|", "bitwise_xor": "^"},
    **{"bitwise_left_shift": "<<", "bitwise_right_shift": ">>"},
}
COMPARISONS = {
    **{"equal": "==", "not_equal": "!=", "less": "<", "less_equal": "<="},
    **{"greater": ">", "greater_equal": ">="},
}
PREFIXES = {"negative": "-", "positive": "+", "bitwise_invert": "~"}
COMPLEX_ARITHMETIC = {"multiply", "divide", "reciprocal", "square", "sign", "pow"}


def operation(draw, name, dtype):
    fixed, arity = (
        draw.fixed,
        OPERATIONS[name].arity if name in OPERATIONS else getattr(np, name).nin,
    )
    is_ufunc = name not in ("where", "clip")
    dtypes = [dtype, *(draw.other_dtype(dtype, 0.25) for _ in range(arity - 1))]
    forms = ["array", *fixed.choices(["array", "python", "numpy"], [6, 2, 1], k=arity - 1)]
    letter = fixed.choice([kind(dtype)] * 4 + list("bifc"))
    if name == "where":
        dtypes, forms = ["bool", *dtypes[:2]], ["array", *forms[:2]]
    elif arity == 2 and fixed.random() < 0.3:
        dtypes, forms = dtypes[::-1], forms[::-1]
    (*layouts, out_layout, mask_layout), ndim = draw.layouts(arity + 2)
    writes, is_masked = fixed.random() < 0.3 and is_ufunc, fixed.random() < 0.12 and is_ufunc
    overlap = fixed.choice([None] * 4 + OVERLAPS) if writes else None
    stored = draw.other_dtype(None, 0.25)
    requested = draw.other_dtype(None, 0.06 * (is_ufunc and name in ARITHMETIC))

    shape, operands = draw.shape(dtype, ndim), []
    for form, own, layout in zip(forms, dtypes, layouts, strict=True):
        if form == "array":
            operands.append(draw.array(own, shape, layout, broadcasts=arity > 1))
        else:
            is_weak = form == "python"
            scalar = python_scalar(draw.free, letter) if is_weak else numpy_scalar(draw.free, own)
            # NumPy 2.4 crashes if such an integer is out of the other operand's range.
            if is_weak and is_masked and name in COMPARISONS and letter in "iu":
                scalar = draw.free.choice("0123")
            operands.append("1" if differences.is_only_accepted_here(name, scalar) else scalar)
    out = None
    if writes:
        stored = stored or _natural_dtype(draw, name, operands) or dtype
        if overlap and stored == dtypes[-1] and forms[-1] == "array":
            out, operands[-1] = draw.overlapping(stored, shape, overlap)
        else:
            out = draw.array(stored, shape, out_layout, is_target=True)
        if stored == dtypes[0] and forms[0] == "array" and arity == 2 and fixed.random() < 0.6:
            operands[0] = out
    mask = draw.array("bool", shape, mask_layout, broadcasts=True) if is_masked else None
    text = _spelled(draw, name, operands, out, mask, requested and dtype_text(requested))
    agrees = _checker(name, operands, out, mask, requested)
    return Step("in place" if out else "elementwise", name, text, out, agrees, promotes=True)


def _spelled(draw, name, operands, out, mask, requested):
    first, is_plain = operands[0], not (mask or requested) and draw.chance(0.7)
    # Between two of NumPy's scalars an operator is not the ufunc.
    arrays = [x for x in operands if x in draw.program.pool and not differences.is_scalar(draw[x])]
    if is_plain and arrays and not differences.has_other_operator(name, draw[arrays[0]].dtype):
        if out == first and name in ARITHMETIC:
            return f"{out} {ARITHMETIC[name]}= {operands[1]}"
        if not out and name in PREFIXES:
            return PREFIXES[name] + first
        if not out and (symbol := (ARITHMETIC | COMPARISONS).get(name)):
            return f" {symbol} ".join(x if x in arrays else f"({x})" for x in operands)
    options = {"out": out, "where": mask, "dtype": requested}
    arguments = [*operands, *(f"{key}={value}" for key, value in options.items() if value)]
    numpy_name = OPERATIONS[name].numpy_name if name in OPERATIONS else name
    function = draw.free.choice([f"xp.{name}", f"np.{numpy_name}"])
    return f"{function}({', '.join(arguments)})"


def _loop_dtypes(name, operands, requested=None):
    """By NumPy's rules: what each operand is converted to, and the result's dtype."""
    names = {x.dtype.name for x in operands if hasattr(x, "dtype")} | {requested}

    def known(dtype):
        return differences.stand_in(names) if dtype == "bfloat16" else np.dtype(dtype)

    weak = (int, float, complex)
    given = [type(x) if type(x) in weak else known(np.asarray(x).dtype.name) for x in operands]
    if name in ("where", "clip"):
        common = np.result_type(*(x() if type(x) is type else x for x in given[name == "where" :]))
        found = (np.dtype(bool) if name == "where" else common, common, common, common)
    else:
        options = {"signature": (*[None] * len(given), known(requested))} if requested else {}
        found = getattr(np, name).resolve_dtypes((*given, None), **options)
    return [differences.stood_for(dtype, names) for dtype in found]


def _natural_dtype(draw, name, operands):
    try:
        return _loop_dtypes(name, [eval(x, draw.program.mirror) for x in operands])[-1].name
    except TypeError:
        return None


def _converted(x, dtype):
    if type(x) is int and kind(dtype) in "fc":
        x = float(x)
    return differences.cast(x, dtype)


def _checker(name, texts, out, mask, requested):
    def agrees(got, theirs, before):
        operands = list(map(before, texts))
        *computed, result = _loop_dtypes(name, operands, requested)
        given = [x.dtype for x in operands if hasattr(x, "dtype")]
        if any(kind(dtype) in "fc" for dtype in given + computed) or name == "reciprocal":
            converted = np.broadcast_arrays(*map(_converted, operands, computed))
            right = _agrees(name, got, converted, result)
        elif got.dtype == theirs.dtype:
            right = same(got, theirs)
        else:
            whole = getattr(np, name)(*operands, dtype=requested)
            right = same(got, differences.cast(whole, got.dtype))
        if name == "pow" and got.dtype == theirs.dtype:  # NumPy takes some powers as roots.
            right = right | same(got, theirs)
        if mask is None:
            return right
        kept = before(out) if out else differences.unselected(got.dtype)
        return np.where(before(mask), right, same(got, kept))

    return agrees


def _agrees(name, got, operands, result):
    function, is_complex = getattr(np, name), operands[-1].dtype.kind == "c"
    if not (name in INEXACT | INEXACT_DERIVED or (is_complex and name in INEXACT_IF_COMPLEX)):
        given = operands if name == "nextafter" else list(map(widen, operands))
        wanted = differences.corrected(name, np.asarray(function(*given)), given)
        wanted = differences.cast(wanted.astype(result), got.dtype)
        right = same(got, wanted, differences.keeps_sign_of_zero(name))
        return right | differences.reads_sign_of_nan(name, operands)

    if name in ("exp2", "float_power"):
        name, function = "pow", np.power
        operands = [np.full_like(operands[0], 2), *operands][-2:]
    given = list(map(precise, operands))
    exact = np.asarray(differences.corrected(name, function(*given), given))
    # 16-bit floats are computed in float32, and rounded once.
    working = np.dtype("float32") if result.itemsize == 2 else result
    error = (8 if is_complex else 4) * ulp(exact, working)
    # Near zero, the result is the difference of larger terms, in NumPy too.
    if name in ("logaddexp", "logaddexp2"):
        error = error + 2 * float_limits(working)[0] * (exact < 1)
    if result.kind != "c":
        right = within(got, exact, error, result)
        if name == "pow":
            return right | ((given[1] == 0.5) & within(got, np.sqrt(given[0]), error, result))
        wanted = exact.astype(np.float64).astype(got.dtype)
        return right & ((exact != 0) | (got != 0) | same(got, wanted))
    if name == "pow":  # The logarithm's error is multiplied by the exponent.
        error = error * (1 + np.nan_to_num(abs(given[1]) * (1 + abs(np.log(given[0])))))
    if name in COMPLEX_ARITHMETIC:
        wild = differences.is_wild(*operands, exact.astype(result))
        is_lost = name == "pow" and error > abs(exact) / 8
        return within(got, exact, error, result) | wild | is_lost
    got, exact = (differences.without_open_signs(x, given[0]) for x in (got, exact))
    return within(got, exact, error, result) | differences.follows_standard(name, given, exact)
