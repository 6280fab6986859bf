import os

from claws_tui.state.roster import info_file
from claws_tui.team.core.settings import settings_for, store_options


def test_a_change_that_keeps_the_size_and_the_time_is_seen_at_once(team):
    store_options(team, {"budgetUsd": 5})
    assert settings_for(team).budget_usd == 5

    path = info_file(team).path
    before = path.stat()
    path.write_text(path.read_text().replace('"budgetUsd": 5', '"budgetUsd": 7'))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert settings_for(team).budget_usd == 7

    path.unlink()
    assert info_file(team).read() is None
    assert settings_for(team).budget_usd != 7
