"""Each edit of LLVM's text applies, or raises."""

import llvmlite.binding as llvm
import pytest

from numbarray.cpu._kernels import ir_edits

TEXT = """
define i64 @f(ptr %at, <4 x float> %values, i64 %a, i64 %b) #0 {
  store <4 x float> %values, ptr %at
  %rest = srem i64 %a, %b
  ret i64 %rest
}

attributes #0 = { nounwind }
"""


@pytest.mark.parametrize(
    ("edit", "added", "usual", "unusual"),
    [
        (ir_edits.with_wide_vectors, "min-legal-vector-width", "#0 = {", "#0={"),
        (ir_edits.with_plain_stores, "store volatile", "  store", "\tstore"),
        (ir_edits.with_safe_remainders, "select", "= srem", "=srem"),
    ],
)
def test_an_edit_applies_or_raises(edit, added, usual, unusual):
    assert added in str(llvm.parse_assembly(edit(TEXT)))
    with pytest.raises(RuntimeError, match="prints its code in a new way"):
        edit(TEXT.replace(usual, unusual))
