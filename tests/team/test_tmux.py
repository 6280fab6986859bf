"""Real tmux, on a socket of each test's own."""

import shutil
import subprocess

import pytest

from claws_tui.config.team_files import MemberSpec, TeamSpec
from claws_tui.console.interpreter import Console
from claws_tui.errors import ClawsError
from claws_tui.state import events
from claws_tui.state.folder import team_in
from claws_tui.state.roster import roster_file
from claws_tui.team.lifecycle import tmux as view
from claws_tui.team.lifecycle.creation import create_team
from claws_tui.team.status.team_view import OwnTeam
from tests.harness import use, wait_for

needs_tmux = pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")


@pytest.fixture
def tmux(home):
    """Runs tmux. Its socket is in the test's HOME, where TMUX_TMPDIR points."""

    def run(*arguments):
        return subprocess.run(["tmux", *arguments], capture_output=True, text=True).stdout.strip()

    yield run
    for socket in home.glob("tmux-*/default"):
        run("-S", socket, "kill-server")


@pytest.fixture
def light_panes(monkeypatch):
    """For tests of the layout: a pane shows what it was asked to run, and starts no Python."""
    monkeypatch.setattr(view, "python_command", lambda *words: ["sh", "-c", 'printf "%s\\n" "$@"; cat', *words])


def places(tmux):
    return tmux("list-panes", "-a", "-F", "#{session_name}:#{window_index} #{@agent}").splitlines()


@needs_tmux
def test_teammates_get_panes_that_can_be_typed_in_and_closed(claws, model, tmux):
    claws.settings(teammateMode="tmux", teamEnabled=True)
    model.script("lead", use("SpawnTeammate", name="alice"))
    model.script("alice", "Heard you.")
    claws("send", "lead", "Start alice.")
    wait_for(lambda: roster_file(claws.team).get().names and roster_file(claws.team).get().member("alice").tmux_pane_id)
    pane, pid = roster_file(claws.team).get().member("alice").tmux_pane_id, claws.agent("alice").pid
    assert places(tmux) == ["thclaws-team:0 lead", "thclaws-team:0 alice"]
    wait_for(lambda: "to alice" in tmux("capture-pane", "-p", "-t", pane))
    tmux("send-keys", "-t", pane, "hello", "Enter")
    wait_for(lambda: "Heard you." in tmux("capture-pane", "-p", "-t", pane))

    tmux("kill-pane", "-t", pane)
    claws("send", "alice", "Still there?")
    model.heard("alice", "Still there?")
    assert claws.agent("alice").pid == pid
    assert "Opened 1 pane in the tmux session thclaws-team" in claws("tmux").stdout
    assert sorted(each["name"] for each in claws.json("tmux")["panes"]) == ["alice", "lead"]


@needs_tmux
def test_inside_tmux_the_panes_tile_the_current_window(team, tmux, monkeypatch, light_panes):
    mine = tmux("new-session", "-d", "-s", "work", "-x", "160", "-y", "48", "-P", "-F", "#{pane_id}", "cat")
    monkeypatch.setenv("TMUX", tmux("display-message", "-p", "#{socket_path},#{pid},0"))
    monkeypatch.setenv("TMUX_PANE", mine)
    assert view.open_view(team) == "Opened 3 panes in this window."
    assert places(tmux) == ["work:0 ", "work:0 lead", "work:0 alice", "work:0 bob"]
    assert all(78 <= int(width) <= 80 for width in tmux("list-panes", "-F", "#{pane_width}").split())
    assert tmux("display-message", "-p", "#{pane_id}") == mine
    assert view.open_view(team) == "Every agent has a pane already in this window."
    assert "alice" in Console(OwnTeam(team)).submit("/team").text

    # The pane from which the team was started has since been closed.
    monkeypatch.setenv("TMUX_PANE", "%999")
    assert Console(OwnTeam(team)).submit("/team").action == "tmux"
    assert view.attach_command(team)[:2] == ["tmux", "attach-session"]


@needs_tmux
def test_a_large_team_goes_on_in_more_windows_and_two_teams_stay_apart(tmp_path, team, tmux, light_panes):
    (odd := tmp_path / "it's $(odd) #{x};").mkdir()
    large = team_in(odd)
    create_team(large, "user", TeamSpec("large", tuple(MemberSpec(f"m{number}") for number in range(19))))
    view.open_view(large)
    view.open_view(team)
    assert [len(view.panes(each)) for each in (large, team)] == [20, 3]
    assert not {pane.window for pane in view.panes(large)} & {pane.window for pane in view.panes(team)}
    sizes = [row.split() for row in tmux("list-panes", "-a", "-F", "#{pane_width} #{pane_height}").splitlines()]
    assert all(int(width) >= 60 and int(height) >= 14 for width, height in sizes)
    wait_for(lambda: f"-C\n{odd}\n" in tmux("capture-pane", "-p", "-J", "-S", "-", "-t", view.panes(large)[0].id))


def test_without_tmux_it_says_how_to_get_it_and_a_spawn_goes_on(team, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ClawsError, match="apt install tmux"):
        view.open_view(team)
    (team.workspace / ".thclaws/settings.json").write_text('{"teammateMode": "tmux"}')
    view.after_spawn(team, "user", "alice")
    assert "apt install tmux" in events.recent(team, 1, 0)[-1].text
