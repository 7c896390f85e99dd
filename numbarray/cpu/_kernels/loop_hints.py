"""Telling LLVM how to transform a loop."""

from typing import Any

from llvmlite import ir


def hinted(back_edge: Any, hint: str, *values: Any) -> None:
    """Give the loop that ends in this branch one of LLVM's `llvm.loop` hints."""
    module = back_edge.module
    entry = module.add_metadata([f"llvm.loop.{hint}", *values])
    loop = ir.MDValue(module, [], name=str(len(module.metadata)))
    loop.operands = loop, entry  # LLVM tells loops apart by this reference to itself.
    back_edge.set_metadata("llvm.loop", loop)
