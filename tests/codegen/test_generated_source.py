"""Generated source holds numbered names and integers, and no text of a user's."""

import json
import keyword
import re

from ..helpers import run_python

ODD = '\nmine"; } .entry mine() store <%s {} \\ ü'


def test_no_text_of_a_users_reaches_generated_source_or_a_file_name(device, tmp_path):
    printed = run_python(
        r"""
        import json, os, sys
        import numbarray as na

        texts = []

        def note(event, arguments):
            caller = event == "compile" and sys._getframe(1).f_globals.get("__name__")
            if caller and caller.startswith("numbarray"):
                text = arguments[0]
                texts.append(text if isinstance(text, str) else text.decode())

        sys.addaudithook(note)
        odd = os.environ["ODD"]
        scope = {"mine_global": 2.0}
        code = "def f(mine_x, mine_y=1.0): 'mine'; return mine_x * mine_global + mine_y"
        exec(compile(code, odd, "exec"), scope)
        function = scope["f"]
        function.__code__ = function.__code__.replace(co_name=odd, co_qualname=odd)
        function.__name__ = function.__qualname__ = function.__module__ = odd

        def outer(mine_array, **mine_options):
            return na.einsum("Q,Q->Q", na.vectorize(function)(mine_x=mine_array), mine_array).sum()

        outer.__name__ = odd
        assert na.fuse(outer)(na.asarray([1.0, 2.0]), **{odd: odd}).item() == 13
        print(json.dumps(texts))
        """,
        NUMBARRAY_CACHE_DIR=tmp_path,
        NUMBARRAY_DEVICE=device,
        ODD=ODD,
    )
    texts = [text for text in json.loads(printed) if text.startswith("def generated")]
    assert texts
    assert not re.search("mine|Q", printed)
    for text in texts:
        assert re.fullmatch(r"[\w\s()\[\],=:<>+*-]+", text, re.ASCII), text
        words = set(re.findall(r"\b[A-Za-z_]\w*", text)) - set(keyword.kwlist)
        assert all(re.fullmatch(r"[a-z_]+[\d_]*", word) for word in words), text
    assert all(re.fullmatch(r"[0-9a-f]{40}\.kernel", file.name) for file in tmp_path.iterdir())
