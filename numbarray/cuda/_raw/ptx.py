"""Reading PTX: its encoding, and the declarations of its kernels."""

import codecs
import math
import re

from .signature import Extents, Kind, Parameter, Signature, three_extents

_COMMENT_OR_STRING = re.compile(r'//[^\n]*|/\*.*?\*/|"[^"\n]*"', re.DOTALL)
_PRAGMA = re.compile(r"\.pragma\b[\s,]*;")  # Its semicolon does not end a declaration.
_DEFINITION = re.compile(r"\.entry\s+([\w$%]+)\s*(?:\(([^()]*)\))?([^{};()]*)\{")
_NUMBER = r"(?:0[xXbB])?[0-9a-fA-F]+"
_TYPE = re.compile(r"\.([busf])(8|16|32|64|128)\b")
_KINDS: dict[str, Kind] = {"b": "untyped", "u": "integer", "s": "signed", "f": "float"}


def as_text(source: str | bytes) -> str:
    """The PTX as the driver takes it: ASCII, with the same line numbers."""
    if isinstance(source, bytes):
        is_wide = source.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        source = source.decode("utf-16" if is_wide else "utf-8", "replace")
    text = re.sub(r"\r\n?", "\n", source.lstrip("\ufeff")).rstrip("\0\n")
    if "\0" in text:
        raise ValueError(
            "it holds NUL bytes, so it is neither PTX nor a cubin "
            "(a fatbin cannot be loaded, and UTF-16 needs a byte order mark)"
        )
    if ".version" not in text:
        raise ValueError(
            "it is not PTX, which has a .version directive "
            "(compile CUDA C with 'nvcc -ptx', and load a path with module_from_file)"
        )
    # The compiler refuses other characters even in comments and in the names of source files.
    return text.encode("ascii", "replace").decode() + "\n"


def signatures(text: str) -> dict[str, Signature]:
    """The kernels that valid PTX defines."""
    found = {}
    for name, parameters, directives in _DEFINITION.findall(_code(text)):
        bounds = _block(directives, "maxntid")
        found[name] = Signature(
            name,
            tuple(_parameter(part) for part in parameters.split(",") if part.strip()),
            math.prod(bounds) if bounds else None,
            _block(directives, "reqntid"),
        )
    return found


def target_suffix(text: str) -> str:
    """The letter of a target such as sm_90a, whose instructions later cards lack."""
    found = re.search(r"\.target\s+sm_\d+([a-z])", _code(text))
    return found[1] if found else ""


def _code(text: str) -> str:
    return _PRAGMA.sub(" ", _COMMENT_OR_STRING.sub(" ", text))


def _integer(literal: str) -> int:
    return int(literal, 8 if re.fullmatch(r"0\d+", literal) else 0)


def _block(directives: str, name: str) -> Extents | None:
    found = re.search(rf"\.{name}\s([^.]*)", directives)
    return three_extents([*map(_integer, re.findall(_NUMBER, found[1]))]) if found else None


def _parameter(text: str) -> Parameter:
    declaration = " ".join(text.split())
    item = _TYPE.search(text)
    if item is None:
        return Parameter("opaque", 0, declaration)
    nbytes = int(item[2]) // 8
    if counts := re.findall(rf"\[\s*({_NUMBER})", text) + re.findall(r"\.v(\d)\b", text):
        return Parameter("struct", nbytes * math.prod(map(_integer, counts)), declaration)
    if re.search(r"\.ptr\b", text):
        stated = re.search(rf"\.ptr\b.*\.align ({_NUMBER})", declaration)
        return Parameter("pointer", nbytes, declaration, _integer(stated[1]) if stated else 1)
    return Parameter(_KINDS[item[1]] if nbytes <= 8 else "struct", nbytes, declaration)
