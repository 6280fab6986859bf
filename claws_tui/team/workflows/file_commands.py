"""Turns a /command that a file defines into the message that it stands for."""

import re

from claws_tui.config.command_files import CommandFile, load_commands
from claws_tui.errors import ClawsError
from claws_tui.policy import paths
from claws_tui.state.folder import TeamFolder
from claws_tui.team import hooks
from claws_tui.team.doctor.findings import readable_settings
from claws_tui.team.execution import readable_files


def available(team: TeamFolder) -> dict[str, CommandFile]:
    """Returns the commands that the user can type. One in a subfolder also goes by its short name, if that is free."""
    found, _ = load_commands(team.workspace, claude_code=readable_settings(team).claude_code)
    commands = {name: each for name, each in found.items() if each.is_invocable}
    short_names = [name.rpartition(":")[2] for name in commands]
    for short, command in zip(short_names, list(commands.values()), strict=True):
        if short_names.count(short) == 1:
            commands[short] = command
    return commands


def message_for(team: TeamFolder, name: str, command: CommandFile, arguments: str) -> str:
    """Returns what the command tells the agent `name`. Refuses a file that the agent may not read."""
    if not all(readable_files.may_read(team, name, path) for path in (command.path, paths.real(command.path))):
        raise ClawsError(f"A deny rule or its classification keeps {command.path} from {name}.")
    variables = {
        "CLAUDE_SKILL_DIR": str(command.path.parent),
        "CLAUDE_PROJECT_DIR": str(team.workspace),
        "CLAUDE_SESSION_ID": hooks.session_id(team, name),
    }
    text = command.prompt(arguments, variables)
    is_skill = command.path.stem.lower() == "skill"
    return f"{text}\n\n(This skill's own files are in {command.path.parent}.)" if is_skill else text


def expand_line(team: TeamFolder, name: str, line: str) -> str:
    """Returns the message for a line such as `/fix 12`, or the line itself if it names no command."""
    found = re.fullmatch(r"\s*/(\S+)(.*)", line, re.DOTALL)
    if found and (command := available(team).get(found[1].lower())):
        return message_for(team, name, command, found[2].strip())
    return line
