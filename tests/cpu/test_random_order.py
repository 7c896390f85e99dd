"""The sort of random words that a permutation is made from."""

import numpy as np
import pytest

import numbarray as na
from numbarray._core import execute
from numbarray._planning.sort import random_order_call

from ..helpers import assert_matches, random_values

pytestmark = pytest.mark.usefixtures("on_the_cpu")


def check(words):
    keys = na.asarray(words)
    order = execute.run(random_order_call(keys._layout), (keys,))
    assert_matches(order, np.argsort(words, kind="stable"))


def test_lengths_around_those_of_the_buckets():
    for length in (*range(20), 255, 256, 257, 4095, 4096, 4097, 8192, 8193, 70_001):
        check(random_values(length, "uint64", seed=length))


@pytest.mark.parametrize("mask", [0, 7, 0xFFF, 0xFF << 56, 0xFFF << 52 | 0xF, 2**40 - 1])
@pytest.mark.parametrize("length", [5, 1000, 9000])
def test_words_that_are_equal_or_differ_only_in_their_last_bits(length, mask):
    words = random_values(length, "uint64") & np.uint64(mask)
    check(words)
    check(~words)


@pytest.mark.parametrize("count", [1, 3])
def test_threads(threads, count):
    threads(count)
    check(random_values(400_003, "uint64"))
