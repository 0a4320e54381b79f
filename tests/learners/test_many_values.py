"""A text column of very many values is used if it tells something, and never memorised."""

import numpy as np
import pytest

import ruleforge
from tests.support import accuracy, noisy


@pytest.mark.parametrize("method", ["oner", "tree", "c50"])
def test_many_values(method):
    words = np.random.default_rng(1).permutation(np.arange(1000).repeat(3))
    frame = noisy(len(words), noise=0.05).assign(word=[f"w{word}" for word in words])
    assert "word" not in str(ruleforge.learn(frame, method=method)).partition("decide")[2]
    frame["class"] = words % 3 == 0
    rules = ruleforge.learn(frame, method=method)
    assert (accuracy(rules, frame), len(rules.to_frame()) <= 2) == (1, True)
