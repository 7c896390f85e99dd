"""Writing the part of an entry that computes its run-time scalars: floats, and random draws."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .._ir.variables import Variable, Variables
from .._runtime.draws import DrawCounter, pack_word
from .watch import Place, Watch
from .writer import Writer


def compute_floats(
    writer: Writer, variables: Variables, inputs: Mapping[Place, Variable], used: Iterable[Any]
) -> None:
    """Each variable that is needed gets a name. An error in the arithmetic is a miss."""
    places = {variable.number: place for place, variable in inputs.items()}
    needed = {x.number for x in used if type(x) is Variable}
    needed |= {number for number, _ in variables.equalities}
    for variable in reversed(variables.all):
        # The user's program would meet a division by zero even if nothing came of it.
        if variable.number in needed or variable.operation not in _NEVER_RAISE:
            needed |= {x.number for x in (variable, *variable.arguments) if type(x) is Variable}
    for number in sorted(needed):
        variable, name = variables.all[number], f"number{number}"
        if variable.operation is None:
            writer.check(f"{name} = {writer.names[places[number]]}")
            continue
        given = [
            f"number{x.number}" if type(x) is Variable else writer.constant(x)
            for x in variable.arguments
        ]
        writer.check(f"{name} = {writer.constant(variable.operation)}({', '.join(given)})")
        if variable.operation is operator.pow:  # A power of a negative float may be complex.
            writer.miss_if(f"type({name}) is not {writer.constant(type(variable.value))}")
    for (number, constant), is_equal in variables.equalities.items():
        writer.miss_if(f"number{number} {'!=' if is_equal else '=='} {writer.constant(constant)}")


_NEVER_RAISE = None, operator.add, operator.sub, operator.mul, operator.neg, abs


def take_draws(
    writer: Writer, watch: Watch, draws: Mapping[DrawCounter, int]
) -> dict[DrawCounter, int]:
    """Advance each generator. Return the number that its first draw and its key are named by."""
    watched = {x.value: writer.names[x] for x in watch.places if x.kind == "counter"}
    names = [watched.get(counter) or writer.constant(counter) for counter in draws]
    if len(names) > 1:  # The draws of one generator under two names would come in another order.
        writer.miss_if(f"len({{{', '.join(names)}}}) != {len(names)}")
    for number, (name, count) in enumerate(zip(names, draws.values(), strict=True)):
        writer.do(f"draw{number}, key{number} = {name}.advance({count})")
    return {counter: number for number, counter in enumerate(draws)}


def packed(
    writer: Writer, origins: Sequence[tuple[Any, Any]], counters: Mapping[DrawCounter, int]
) -> str:
    """The text of a tuple of the scalars' bytes."""
    pack, items = writer.constant(pack_word), []
    for source, detail in origins:
        if type(source) is Variable:
            items.append(f"{writer.constant(detail)}(number{source.number})")
        elif detail is None:
            items.append(f"{pack}(key{counters[source]})")
        else:
            items.append(f"{pack}((draw{counters[source]} + {detail}) % {2**64})")
    return f"({''.join(f'{item}, ' for item in items)})"
