from claws_tui.team.core import supervision
from claws_tui.team.status.overview import overview


def test_an_agent_is_starting_while_its_supervisor_is_and_gone_only_if_none_comes(team, monkeypatch):
    meanwhile = []
    monkeypatch.setattr(supervision, "_start_supervisor", lambda team: meanwhile.extend(overview(team).agents))
    supervision.start(team, "lead")
    assert (meanwhile[0].state, meanwhile[0].needs_user, meanwhile[0].lost) == ("spawning", False, False)
    assert overview(team).agents[0].lost
