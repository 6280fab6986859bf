"""claws works on the first releases of Python 3.11, such as Debian 12's 3.11.2, which CI does not run."""

import re
import tomllib

from packaging.requirements import Requirement

from tests.harness import ROOT


def test_no_group_is_repeated_possessively():
    """Before 3.11.5, such a group keeps what its last, failed attempt consumed. Write `(?>(?:x)*)`."""
    possessive = re.compile(r"(?<!\\)\)(?:[*+?]|\{[\d,]+\})\+")
    assert not [path for path in (ROOT / "claws_tui").rglob("*.py") if possessive.search(path.read_text())]


def test_the_last_bracex_that_installs_there_is_allowed():
    required = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    assert "3.2.4" in next(each.specifier for each in required if each.name == "bracex")
