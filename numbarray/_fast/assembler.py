"""From the graph of a dry run to the bytes of a routine."""

import struct
from collections import Counter
from collections.abc import Sequence
from itertools import count

from .._ir.instructions import INSTRUCTION_NUMBERS, Op
from .._ir.symbols import Graph, Stage, Symbol, UntraceableError, Word
from ._engine.structures import FIRST_BOUND_INPUT, FIRST_REGISTER, Routine

_INSTRUCTION = struct.Struct(f"{INSTRUCTION_NUMBERS}H")


def _gives_reference(step: Symbol) -> bool:
    return step.op is not None and Op.BOX_INTEGER <= step.op <= Op.ELEMENT


def _needed_steps(graph: Graph) -> list[Symbol]:
    """Earlier stages come first, so that every guard that can precedes the first allocation."""
    needed = {id(step) for step in graph.effects}
    for step in reversed(graph.steps):
        if id(step) in needed:
            needed.update(map(id, step.operands))
    return sorted((step for step in graph.steps if id(step) in needed), key=lambda x: x.stage)


class _Assembler:
    def __init__(self, steps: Sequence[Symbol], inputs: Sequence[tuple[Symbol, int]]) -> None:
        self.bind = [step for step in steps if step.stage is Stage.BIND]
        self.run = [step for step in steps if step.stage is not Stage.BIND]
        self.preset: list[int] = []
        self.bind_code: list[bytes] = []
        self.run_code: list[bytes] = []
        self._registers = {id(symbol): register for symbol, register in inputs}
        self._constants: dict[int, int] = {}
        self._blocks: dict[int, int] = {}
        self._copies: dict[int, int] = {}  # Of bound inputs, which a binding does not keep.

    def reserve(self, *values: int) -> int:
        self.preset += values
        return FIRST_REGISTER + len(self.preset) - len(values)

    def place_objects(self, steps: Sequence[Symbol]) -> int:
        owners = [step for step in steps if _gives_reference(step)]
        for step in owners:
            self._registers[id(step)] = self.reserve(0)
        return len(owners)

    def place_operands(self, steps: Sequence[Symbol], are_kept: bool) -> None:
        for step in steps:
            if step.op is Op.ADDRESS:
                words = [word if type(word) is int else 0 for word in step.operands]
                self._blocks[id(step)] = self.reserve(*words)
                continue
            for word in step.operands:
                if type(word) is int:
                    if word not in self._constants:
                        self._constants[word] = self.reserve(word)
                elif are_kept and word.stage is Stage.BIND:
                    self._keep(word)

    def _keep(self, symbol: Symbol) -> None:
        if symbol.op is None and id(symbol) not in self._copies:
            self._copies[id(symbol)] = copy = self.reserve(0)
            self.bind_code.append(_instruction(Op.MOVE, copy, self._registers[id(symbol)]))
        elif id(symbol) not in self._registers:
            self._registers[id(symbol)] = self.reserve(0)

    def place_in_blocks(self) -> None:
        """A result that only a block uses is computed in its place there, which saves a move."""
        uses = Counter(id(word) for step in self.run for word in step.operands)
        for block in (step for step in self.run if step.op is Op.ADDRESS):
            for register, word in enumerate(block.operands, self._blocks[id(block)]):
                if type(word) is Symbol and uses[id(word)] == 1:
                    self._registers.setdefault(id(word), register)

    def emit(self) -> None:
        temporaries = count(FIRST_REGISTER + len(self.preset))
        for step in (*self.bind, *self.run):
            code = self.bind_code if step.stage is Stage.BIND else self.run_code
            if id(step) not in self._registers:
                self._registers[id(step)] = next(temporaries)
            if step.op is Op.ADDRESS:
                operands = [self._fill_block(step)]
            else:
                operands = [self._register_of(word, step.stage) for word in step.operands]
            assert step.op is not None
            code.append(_instruction(step.op, self._registers[id(step)], *operands))
        if next(temporaries) > FIRST_BOUND_INPUT:
            raise UntraceableError("the routine needs too many registers")
        self.bind_code.append(_instruction(Op.BOUND))

    def _register_of(self, word: Word, stage: Stage) -> int:
        if type(word) is int:
            return self._constants[word]
        is_copied = stage is not Stage.BIND and id(word) in self._copies
        return (self._copies if is_copied else self._registers)[id(word)]

    def _fill_block(self, step: Symbol) -> int:
        """Each word is stored at the stage at which it is known."""
        first = self._blocks[id(step)]
        for register, word in enumerate(step.operands, first):
            if type(word) is not int and self._registers[id(word)] != register:
                code = self.bind_code if word.stage is Stage.BIND else self.run_code
                code.append(_instruction(Op.MOVE, register, self._registers[id(word)]))
        return first


def _instruction(*numbers: int) -> bytes:
    if max(numbers) > 0xFFFF:
        raise UntraceableError("the routine needs too many registers")
    return _INSTRUCTION.pack(*numbers, *[0] * (INSTRUCTION_NUMBERS - len(numbers)))


def assemble(
    graph: Graph, inputs: Sequence[tuple[Symbol, int]], launches: int, touches_memory: bool
) -> bytes:
    """The graph's last step must be its `RETURN`."""
    assembler = _Assembler(_needed_steps(graph), inputs)
    header = {
        Routine.BOUND_OBJECTS: assembler.place_objects(assembler.bind),
        Routine.RUN_OBJECTS: assembler.place_objects(assembler.run),
        Routine.LAUNCHES: launches,
        Routine.TOUCHES_MEMORY: touches_memory,
    }
    assembler.place_operands(assembler.run, are_kept=True)
    header[Routine.KEPT] = len(assembler.preset)
    assembler.place_operands(assembler.bind, are_kept=False)
    header[Routine.PRESET] = len(assembler.preset)
    assembler.place_in_blocks()
    assembler.emit()
    header[Routine.BIND_CODE] = start = 8 * (Routine.REGISTERS + len(assembler.preset))
    header[Routine.RUN_CODE] = start + _INSTRUCTION.size * len(assembler.bind_code)
    words = [*(header[name] for name in sorted(header)), *assembler.preset]
    code = b"".join(assembler.bind_code + assembler.run_code)
    return struct.pack(f"{len(words)}q", *words) + code
