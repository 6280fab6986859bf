"""The name that is suggested for a goal's own branch."""

import pytest

from claws_tui.team.checkouts.goal_branch import suggest_name


@pytest.mark.parametrize(
    ("goal", "name"),
    [
        ("Add want_str and a repr for BadData.", "feature/add-want-str"),
        ("Add order history to the shop", "feature/add-order-history"),
        ("Add a page", "feature/add-a-page"),
        ("The", "feature/the"),
        ("…", "feature/goal"),
    ],
)
def test_a_suggested_name_does_not_end_in_the_middle_of_a_phrase(team, goal, name):
    assert suggest_name(team, goal) == name
