"""A tmux pane for each agent. A pane only runs `claws attach`, so closing it harms nobody."""

import contextlib
import hashlib
import os
import shlex
import shutil
import subprocess
from dataclasses import dataclass, replace

from claws_tui.config.names import LEAD
from claws_tui.errors import ClawsError
from claws_tui.shell.environment import AGENT_VARIABLE
from claws_tui.state import atomic_io, events, locations
from claws_tui.state.events import EventKind
from claws_tui.state.folder import TeamFolder
from claws_tui.state.roster import agent_names, put_member, roster_file
from claws_tui.team.core.settings import settings_for
from claws_tui.team.core.supervision import python_command
from claws_tui.text import count, one_line

SESSION = "thclaws-team"
# Any more would be too small to read.
PANES_IN_A_WINDOW = 9
MISSING = (
    "tmux is not installed. Get it with `apt install tmux`, `dnf install tmux` or `brew install tmux`. "
    "Without it, `claws` shows a pane for each agent, and `claws attach NAME` shows one."
)


@dataclass(frozen=True)
class TmuxPane:
    id: str
    window: str
    agent: str
    session: str


def _tmux(*arguments: str) -> str:
    if not shutil.which("tmux"):
        raise ClawsError(MISSING)
    # tmux takes a semicolon at the end of any argument for the end of the command.
    command = ["tmux", *(each[:-1] + "\\;" if each.endswith(";") else each for each in arguments)]
    # A server that this call starts hands its environment to every shell that the user opens in it later.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("THCLAWS_")}
    try:
        done = subprocess.run(command, input="", capture_output=True, errors="replace", timeout=20, env=environment)
    except subprocess.TimeoutExpired as error:
        raise ClawsError("tmux does not answer. See whether `tmux ls` does.") from error
    if done.returncode:
        raise ClawsError(f"tmux {arguments[0]} failed: {one_line(done.stderr, 200)}")
    return done.stdout.strip()


def _try_tmux(*arguments: str) -> str:
    """Returns tmux's output, or an empty string if the command fails, as it does when no server is running."""
    with contextlib.suppress(ClawsError):
        return _tmux(*arguments)
    return ""


def _tag(team: TeamFolder) -> str:
    return hashlib.sha256(os.fsencode(team.path)).hexdigest()[:12]


def panes(team: TeamFolder) -> list[TmuxPane]:
    """Returns the team's live panes. They are found by a tag, since a stored id could be someone else's pane by now."""
    listed = _try_tmux(
        "list-panes", "-a", "-F", "#{@claws} #{pane_dead} #{pane_id} #{window_id} #{@agent} #{session_name}"
    )
    rows = [line.split(" ", 5) for line in listed.splitlines()]
    return [TmuxPane(*row[2:]) for row in rows if row[:2] == [_tag(team), "0"]]


def _current_window() -> str:
    pane = os.environ.get("TMUX") and os.environ.get("TMUX_PANE")
    return _try_tmux("display-message", "-p", "-t", pane, "#{window_id}") if pane else ""


def has_view_elsewhere(team: TeamFolder) -> bool:
    """Returns whether the team has panes, and none of them is in the window that this process is in."""
    windows = {pane.window for pane in panes(team)}
    return bool(windows) and _current_window() not in windows


def attach_command(team: TeamFolder) -> list[str]:
    if not (found := panes(team)):
        raise ClawsError("This team has no tmux view. `claws tmux` opens one.")
    return ["tmux", "switch-client" if _current_window() else "attach-session", "-t", found[0].id]


def open_view(team: TeamFolder) -> str:
    """Opens a pane for each agent that lacks one, and returns what to tell the user."""
    if not shutil.which("tmux"):
        raise ClawsError(MISSING)
    opened = _open_panes(team, agent_names(team))
    here = _current_window()
    done = f"Opened {count(opened, 'pane')}" if opened else "Every agent has a pane already"
    first = panes(team)[:1]
    if not first:
        raise ClawsError("The panes closed at once. Run `claws attach lead` to see why.")
    if first[0].window == here:
        return f"{done} in this window."
    how = shlex.join(["tmux", "switch-client" if here else "attach", "-t", first[0].session])
    return f"{done} in the tmux session {first[0].session}. Go there with `{how}`."


def after_spawn(team: TeamFolder, actor: str, name: str) -> None:
    """With `teammateMode: "tmux"`, opens a pane for a new teammate, and for the lead if there are none yet.

    Agents run just as well without panes, so a failure is only recorded in the timeline.
    """
    try:
        if settings_for(team).teammate_mode == "tmux":
            _open_panes(team, [name] if panes(team) else [LEAD, name])
    except (ClawsError, OSError) as error:
        events.record(team, actor, EventKind.TMUX_FAILED, f"could not open a tmux pane for {name}: {error}", agent=name)


def _open_panes(team: TeamFolder, names: list[str]) -> int:
    team.prepare()
    with atomic_io.locked(locations.tmux_lock(team)):
        existing = panes(team)
        missing = [name for name in names if name not in {pane.agent for pane in existing}]
        window = existing[-1].window if existing else _current_window()
        windows = [pane.window for pane in existing]
        for name in missing:
            pane, window = _new_pane(team, name, window, windows.count(window) < PANES_IN_A_WINDOW).split()
            windows.append(window)
            for option, value in (("@claws", _tag(team)), ("@agent", name)):
                _tmux("set-option", "-p", "-t", pane, option, value)
            _tmux("select-pane", "-t", pane, "-T", name)
            _tmux("select-layout", "-t", window, "tiled")
            with roster_file(team).lock():
                if member := roster_file(team).get().member(name):
                    put_member(team, replace(member, tmux_pane_id=pane))
    return len(missing)


def _new_pane(team: TeamFolder, name: str, window: str, may_split: bool) -> str:
    """Opens a pane, and returns its id and its window's. The command is given as words, so no shell reads a path."""
    attach = python_command("claws_tui", "-C", str(team.workspace), "--team-dir", str(team.path), "attach", name)
    search_path = [f"PYTHONPATH={os.environ['PYTHONPATH']}"] if "PYTHONPATH" in os.environ else []
    rest = ["-d", "-P", "-F", "#{pane_id} #{window_id}", "env", "-u", AGENT_VARIABLE, *search_path, *attach]
    # When a window has no room for one more, the team goes on in another.
    if window and may_split and (made := _try_tmux("split-window", "-t", f"{window}.{{bottom-right}}", *rest)):
        return made
    if window:
        made = _tmux("new-window", "-a", "-t", window, "-n", "claws", *rest)
    elif SESSION in _try_tmux("list-sessions", "-F", "#{session_name}").splitlines():
        made = _tmux("new-window", "-t", f"={SESSION}:", "-n", "claws", *rest)
    else:
        made = _tmux("new-session", "-s", SESSION, "-n", "claws", "-x", "200", "-y", "50", *rest)
    for option, value in (("pane-border-status", "top"), ("pane-border-format", " #{@agent} ")):
        _tmux("set-option", "-w", "-t", made.split()[1], option, value)
    return made
