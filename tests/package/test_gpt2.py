"""The GPT-2 example gives the tokens that the transformers library does."""

import pytest

import numbarray as na
from examples import gpt2

from ..helpers import ROOT, counted
from .test_docs import run_python

SCRIPT = str(ROOT / "examples" / "gpt2.py")


def greedy_tokens(model, prompt, count):
    import torch

    tokens = torch.tensor([prompt])
    found = model.eval().generate(
        tokens, attention_mask=torch.ones_like(tokens), do_sample=False, max_new_tokens=count
    )
    return found[0, len(prompt) :].tolist()


@pytest.mark.integration
def test_a_small_model_from_a_folder(device, tmp_path):
    transformers, torch = map(pytest.importorskip, ["transformers", "torch"])
    from tokenizers import Tokenizer, models

    torch.manual_seed(0)
    sizes = {"n_layer": 2, "n_head": 2, "n_embd": 32, "n_positions": 40, "vocab_size": 99}
    config = transformers.GPT2Config(
        **sizes, initializer_range=0.5, bos_token_id=None, eos_token_id=None
    )
    reference = transformers.GPT2LMHeadModel(config)
    reference.save_pretrained(tmp_path)
    with pytest.raises(FileNotFoundError, match=r"tokenizer\.json"):
        gpt2.load(str(tmp_path))
    Tokenizer(models.BPE()).save(str(tmp_path / "tokenizer.json"))

    model = gpt2.GPT2(na, *gpt2.load(str(tmp_path))[:2], device)
    for prompt in ([5, 17, 3, 42, 8], [7]):
        expected = greedy_tokens(reference, prompt, 30)
        assert len(set(expected)) > 3
        assert list(model.generate(prompt, 30)) == expected
    given = na.asarray([1]), na.asarray([9]), model.new_caches(31)
    assert counted(model.step, *given)[1] <= 15 * sizes["n_layer"] + 8
    assert "Traced 3 times" in gpt2.GPT2.step.explain(model, *given)


@pytest.mark.integration
def test_distilgpt2(device, monkeypatch):
    monkeypatch.setenv("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    transformers, name = pytest.importorskip("transformers"), "distilbert/distilgpt2"
    try:
        tokenizer = gpt2.load(name)[2]
    except OSError as error:
        pytest.skip(f"the model cannot be downloaded: {error}")
    text = "In a hole in the ground there lived"
    prompt = tokenizer.encode(text).ids
    tokens = greedy_tokens(transformers.GPT2LMHeadModel.from_pretrained(name), prompt, 24)
    printed = run_python(device, SCRIPT, text, "--tokens", "24", "--device", device)
    assert printed.startswith(tokenizer.decode(prompt + tokens) + "\n")


def test_random_weights(device):
    printed = run_python(device, SCRIPT, "--random-weights", "--tokens", "3", "--device", device)
    assert len(eval(printed.splitlines()[0])) == 3
