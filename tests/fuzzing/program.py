"""A program's live arrays in both libraries, and the comparison of each line that it runs."""

import re
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

import numbarray as na

from ..helpers import DTYPES, significant_strides
from . import differences
from .bounds import same

HEADER = """\
import numpy as np
from numpy import inf, nan

import numbarray as xp  # Or numpy.
from numbarray import bfloat16
from tests.fuzzing.values import values
"""
ERRORS = (np.exceptions.AxisError, IndexError, OverflowError, TypeError, ValueError)
POOL_SIZE = 10
ALIASED_CALL = 2
VARIABLE = re.compile(r"\ba\d+\b")
DTYPE = re.compile(rf"\b(?:{'|'.join(DTYPES)})\b")


class Step(NamedTuple):
    """One line. It is an expression, unless it `writes` to the array of that name.

    `agrees(got, theirs, before)` says which elements are right, where that is not plain equality.
    `before` evaluates source text on NumPy's arrays as they were before the line.
    """

    family: str
    name: str
    text: str
    writes: str | None = None
    agrees: Callable | None = None
    promotes: bool = False  # Whether NumPy needs a stand-in for bfloat16.
    is_spoiled: bool = False  # Whether it was given a wrong shape, axis or index on purpose.


class Line(NamedTuple):
    text: str
    reads: set
    changes: str | None  # The name that it defines, or else the owner of the memory it writes.
    raises: bool = False


class Disagreement(Exception):
    """Its arguments are a summary that is the same for like failures, and the details."""


@lru_cache(4096)
def _compiled(text, mode):
    return compile(text, "<program>", mode)


def namespace(xp):
    names = {}
    exec(_compiled(HEADER, "exec"), names)
    return names | {"xp": xp}


def _attempt(step, names):
    """The result or the written array, and the exception."""
    try:
        if step.writes is None:
            return eval(_compiled(step.text, "eval"), names), None
        target = names[step.writes]
        exec(_compiled(step.text, "exec"), names)
    except Exception as error:
        return None, error
    if names[step.writes] is not target:
        raise Disagreement("an in-place operator gives another array", "")
    return target, None


def _category(error):
    return next((kind for kind in ERRORS if isinstance(error, kind)), type(error))


def _require(what, ours, theirs):
    if ours != theirs:
        raise Disagreement(f"{what} differs", f"ours is {ours}, and NumPy's {theirs}")


def _laid_out_as(ours, got):
    """A mirror with our order of axes in memory, so that the same reshapes are views."""
    order = sorted(range(ours.ndim), key=lambda axis: -ours.strides[axis])
    return got.transpose(order).copy().transpose(np.argsort(order).tolist())


class Program:
    def __init__(self):
        self.ours, self.mirror = namespace(na), namespace(np)
        self.pool = []  # The names of live arrays, oldest first.
        self.owners = {}  # For each name, that of the array whose memory it views.
        self.lines = []
        self.counts = Counter()
        self.step = None
        self.is_fused = False

    def prepare(self, text):
        """Make an operand, without counting or comparing it. Return its name."""
        self.step, name = Step("operand", "operand", text), f"a{len(self.lines)}"
        reads = set(VARIABLE.findall(text))
        self.lines.append(Line(f"{name} = {text}", reads, name))
        code = _compiled(text, "eval")
        theirs = eval(code, self.mirror)
        self._keep(name, eval(code, self.ours), theirs, self._viewed(theirs, reads))
        return name

    def run(self, step):
        """Run a line in both libraries, and raise `Disagreement` unless they agree."""
        self.step, name = step, f"a{len(self.lines)}"
        reads = set(VARIABLE.findall(step.text))
        text = step.text if step.writes else f"{name} = {step.text}"
        self.lines.append(Line(text, reads, self.owners[step.writes] if step.writes else name))
        before = self.mirror | {x: self.mirror[x].copy() for x in reads if step.writes}
        dtypes = {self.mirror[x].dtype.name for x in reads} | set(DTYPE.findall(step.text))
        dtypes = dtypes if step.promotes else set()
        theirs, their_error = _attempt(step, self._for_numpy(reads, dtypes))
        ours, our_error = _attempt(step, self.ours)
        if our_error or their_error:
            self._compare_errors(our_error, their_error)
            self.lines[-1] = self.lines[-1]._replace(raises=True)
            self.counts["refusal", self.mirror[min(reads)].dtype.name] += 1
            if step.writes:
                self._after_write(step.writes, before[step.writes])
            return

        _require("the type", type(ours).__name__.replace("Pending", "ND"), "NDArray")
        _require("the shape", ours.shape, theirs.shape)
        if not step.writes:
            _require("the dtype", ours.dtype, differences.stood_for(theirs.dtype, dtypes))
        got = np.array(na.asnumpy(ours))
        self._compare_values(got, np.asarray(theirs), lambda text: eval(text, before), reads)
        first = self.mirror[VARIABLE.search(step.text)[0]]
        self.counts[step.family, first.dtype.name] += 1
        if step.writes:
            self._after_write(step.writes, got)
        else:
            self._adopt(name, ours, theirs, got, reads)

    def _for_numpy(self, reads, dtypes):
        if "bfloat16" not in dtypes:
            return self.mirror
        stand_in = differences.stand_in(dtypes)
        names = self.mirror | {"bfloat16": stand_in.type}
        for name in reads:
            if names[name].dtype == na.bfloat16:
                names[name] = self.mirror[name].astype(stand_in)
                if not differences.is_scalar(names[name]):
                    names[name].flags.writeable = self.mirror[name].flags.writeable
        return names

    def _compare_errors(self, ours, theirs):
        kinds = _category(ours), _category(theirs)
        if issubclass(*kinds) or differences.is_refused(self.step.name, ours):
            return
        if ours and theirs and differences.is_another_fault(*kinds, self.step.is_spoiled):
            return
        summary = "ours raises {}, and NumPy {}".format(*(kind.__name__ for kind in kinds))
        details = f"ours: {ours!r}\nNumPy: {theirs!r}"
        raise Disagreement(summary.replace("NoneType", "nothing"), details) from ours

    def _compare_values(self, got, theirs, before, reads):
        agrees = self.step.agrees
        right = agrees(got, theirs, before) if agrees else same(got, theirs)
        if np.all(right):
            return
        wrong = np.argwhere(~np.broadcast_to(right, got.shape))
        details = [f"{len(wrong)} of {got.size} elements are wrong"]
        for index in map(tuple, wrong[:3].tolist()):
            inputs = [f"{x} {before(x)[index]}" for x in reads if before(x).shape == got.shape]
            details += [f"at {index}: ours {got[index]}, NumPy {theirs[index]}; {sorted(inputs)}"]
        raise Disagreement("values differ", "\n".join(details))

    def _viewed(self, theirs, reads):
        return next((x for x in sorted(reads) if np.may_share_memory(theirs, self.mirror[x])), None)

    def _adopt(self, name, ours, theirs, got, reads):
        """Keep a result. A new array's mirror takes our values, so that errors do not add up."""
        for x in reads:
            shared = np.may_share_memory(theirs, self.mirror[x])
            _require("sharing memory", na.may_share_memory(ours, self.ours[x]), shared)
        viewed = self._viewed(theirs, reads)
        if differences.is_scalar(theirs):
            self._keep(name, ours, got[()], None)
            return
        if theirs.size or self.step.family == "view":
            _require("writeability", ours.flags.writeable, theirs.flags.writeable)
        if viewed:
            _require("a stride", significant_strides(ours), significant_strides(theirs))
        else:
            theirs = _laid_out_as(ours, got)
            theirs.flags.writeable = ours.flags.writeable
        self._keep(name, ours, theirs, viewed)

    def _keep(self, name, ours, theirs, viewed):
        self.ours[name], self.mirror[name] = ours, theirs
        self.owners[name] = self.owners[viewed] if viewed else name
        self.pool.append(name)

    def _after_write(self, name, contents):
        if self.mirror[name].flags.writeable:
            self.mirror[name][...] = contents
        self.compare([x for x in self.pool if self.owners[x] == self.owners[name]], self.ours)

    def compare(self, names, arrays, problem="a write shows differently"):
        for name in names:
            right = same(na.asnumpy(arrays[name]), self.mirror[name])
            if not right.all():
                self.lines.append(Line(f"print({name})", {name}, None))
                raise Disagreement(problem, f"{name} differs at {np.argwhere(~right)[:3].tolist()}")

    def trim(self, rng, size=POOL_SIZE):
        """Drop arrays, so that their memory is used again while their views live on."""
        while len(self.pool) > size:
            name = self.pool.pop(rng.randrange(len(self.pool) - size // 2))
            del self.ours[name], self.mirror[name]
            self.lines.append(Line(f"del {name}", set(), None))

    def finish(self):
        self.step = Step("program", "end", "")
        self.compare(self.pool, self.ours, "an array has changed")

    def replay_fused(self):
        """Run all the lines again inside `fuse`, which must change no bit."""
        self.step, self.is_fused, names = Step("program", "fuse", ""), True, namespace(na)
        exec(self._fused_source(), names)
        self.compare(self.pool, names["results"], "fusion changes a result")
        self.counts["fused", "any"] += self.counts.total()

    def replay_compiled(self):
        """Run the lines under `jit` and without it, several times, which must change no bit.

        The operands are arguments or globals. Later calls get other elements, and then two
        operands that are one array.
        """
        self.step, self.is_fused = Step("program", "jit", ""), True
        kept = [x.text for x in self.lines if not x.raises and not x.text.startswith("print")]
        made = dict(x.split(" = ", 1) for x in kept if re.match(r"a\d+ = xp.asarray\(values", x))
        given, outer = list(made)[::2], list(made)[1::2]
        lines = [x for x in kept if x.partition(" = ")[0] not in made]
        body = [*(f"{x} = global_{x}" for x in outer), *lines, f"return [{', '.join(self.pool)}]"]
        source = "\n    ".join([f"def program({', '.join(given)}):", *body])
        exec(source, scope := namespace(na))
        compiled = na.jit(scope["program"])

        def outcome(function, call):
            hosts = {x: eval(text, self.mirror) for x, text in made.items()}
            arrays = {x: na.asarray(np.roll(host, call)) for x, host in hosts.items()}
            if call == ALIASED_CALL:
                alike = {
                    (x.shape, x.dtype): x for x in arrays.values() if x.dtype.kind not in "iub"
                }
                arrays = {name: alike.get((x.shape, x.dtype), x) for name, x in arrays.items()}
            scope.update({f"global_{x}": arrays[x] for x in outer})
            try:
                return [*function(*map(arrays.get, given)), *arrays.values()]
            except ERRORS as error:
                return _category(error)

        for call in range(ALIASED_CALL + 2):
            found, expected = outcome(compiled, call), outcome(scope["program"], call)
            if isinstance(found, type) or isinstance(expected, type):
                _require(f"the error under jit in call {call}", found, expected)
                continue
            for ours, plain in zip(found, expected, strict=True):
                if ours.shape != plain.shape or not same(na.asnumpy(ours), na.asnumpy(plain)).all():
                    raise Disagreement("jit changes a result", f"In call {call} of\n{source}")
        self.counts["compiled", "any"] += len(lines)

    def _fused_source(self):
        kept = [x.text for x in self.lines if not x.raises and not x.text.startswith("print")]
        body = "".join(f"    {text}\n" for text in [*kept, "return locals()"])
        return f"@xp.fuse\ndef program():\n{body}\n\nresults = program()\n"

    def listing(self):
        """Source text with the lines that the last one depends on."""
        if self.is_fused:
            return f"{HEADER}\n\n{self._fused_source()}"
        *earlier, last = self.lines
        kept, needed = [last.text], last.reads | {self.owners[x] for x in last.reads}
        for line in reversed(earlier):
            if line.changes in needed and not line.raises:
                kept.append(line.text)
                needed |= line.reads | {self.owners[x] for x in line.reads}
        return HEADER + "\n" + "\n".join(reversed(kept)) + "\n"
