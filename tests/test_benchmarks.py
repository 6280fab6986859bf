"""The benchmarks are too slow for CI, but a rename must not break them unnoticed."""

import importlib

import pytest

from benchmarks.__main__ import GROUPS


@pytest.mark.parametrize("group", GROUPS)
def test_a_group_loads(group):
    assert callable(importlib.import_module(f"benchmarks.{group}").measure)
