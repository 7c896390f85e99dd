"""Amounts of memory as people read and type them."""

import re
from fractions import Fraction

_AMOUNT = re.compile(r"(\d+\.?\d*|\.\d+)\s*(%|b|[kmgt]i?b?)?", re.IGNORECASE | re.ASCII)


def format_bytes(count: int) -> str:
    power = min(max(count.bit_length() - 1, 0) // 10, 6)
    return f"{count / 1024**power:.2f} {' KMGTPE'[power]}iB" if power else f"{count} bytes"


def parse_limit(text: str, total: int) -> int:
    """Read "50%" of `total`, "8GiB" (powers of 1024), "8 gb" (of 1000) or a count of bytes."""
    match = _AMOUNT.fullmatch(" ".join(text.split()))
    if match:
        number, unit = Fraction(match[1]), (match[2] or "b").lower()
        if unit == "%" and number <= 100:
            return int(total * number / 100)
        if unit == "b" and number.denominator == 1:  # "0.5" is more likely meant as a share.
            return int(number)
        if unit[0] in "kmgt":
            return int(number * (1024 if "i" in unit else 1000) ** ("kmgt".index(unit[0]) + 1))
    raise ValueError(
        f"expected a share up to 100%, a size such as 8GiB or 8 GB, or whole bytes, got {text!r}"
    )
