"""Cutting an extent into steps."""


def count_of(total: int, step: int) -> int:
    return -(-total // step)


def round_up(total: int, step: int) -> int:
    return count_of(total, step) * step


def even_step(total: int, longest: int, unit: int) -> int:
    """Cut `total` into as few steps as `longest` allows, of about one size and of whole units."""
    return round_up(count_of(total, count_of(total, max(unit, longest // unit * unit))), unit)
