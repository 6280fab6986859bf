"""Records the commits that a lead with no team makes in the user's checkout, as work for the goal."""

from pathlib import Path

from claws_tui.config.names import LEAD
from claws_tui.policy.shell import effects
from claws_tui.policy.shell.unwrap import read_script
from claws_tui.repo import gitdir, own_work
from claws_tui.state import goals as goal_files
from claws_tui.state.folder import TeamFolder
from claws_tui.state.subagent_runs import root_of
from claws_tui.team.core import goals

# How often HEAD had moved when each agent's command began.
_moves_before: dict[Path, int] = {}


def before_command(team: TeamFolder, name: str, command: str) -> None:
    _moves_before.pop(team.agent(name), None)
    if root_of(team, name) != LEAD or goal_files.current_file(team).get().tracks_landings:
        return
    # During any other command, a commit is more likely the user's.
    steps = read_script(command, "/", {}).every_step()
    may_commit = any(step.name == "git" and not effects.only_reads(step) for step in steps)
    if may_commit and gitdir.is_checkout(team.workspace):
        _moves_before[team.agent(name)] = own_work.moves_of_head(team.workspace)


def after_command(team: TeamFolder, name: str) -> None:
    if (moves := _moves_before.pop(team.agent(name), None)) is not None:
        for parent, commit in own_work.committed_since(team.workspace, moves):
            goals.add_landing(team, parent, commit)
