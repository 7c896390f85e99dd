"""Reading the manual's pages."""

import re
import textwrap

from .helpers import ROOT

PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md"))]


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def code_blocks(page, language="python"):
    """Blocks marked `python` are examples that run. Those marked `py` are lines of the package."""
    found = re.findall(rf"```{language}\n(.*?)```", text_of(page), re.DOTALL)
    return [textwrap.dedent(block) for block in found]
