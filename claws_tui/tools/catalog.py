"""Which tools an agent has."""

from collections.abc import Iterable

from claws_tui.config.definitions import Definition, find_definition
from claws_tui.config.names import Role, role_of
from claws_tui.config.tool_names import same_tool
from claws_tui.state import agents, runs
from claws_tui.state.folder import TeamFolder
from claws_tui.team.settings import settings_for, teams_enabled
from claws_tui.tools import bash, files, mail, merging, search, subagents, tasks, team
from claws_tui.tools.tool import Access, Tool

BUILT_IN: tuple[Tool, ...] = (
    *files.TOOLS,
    *search.TOOLS,
    *bash.TOOLS,
    *mail.TOOLS,
    *tasks.TOOLS,
    *team.TOOLS,
    *merging.TOOLS,
    *subagents.TOOLS,
)


def definition_of(folder: TeamFolder, name: str) -> Definition:
    return find_definition(folder.workspace, agents.profile_file(folder, name).get().definition or name)


def _names(written: Iterable[str], tool: Tool) -> bool:
    return any(same_tool(each, tool.name) for each in written)


def tools_for(folder: TeamFolder, name: str, definition: Definition, extra: Iterable[Tool] = ()) -> list[Tool]:
    """In a fixed order: a changed list starts a new epoch, which costs the prompt cache."""
    role, settings = role_of(name), settings_for(folder)
    allow_lists = [definition.tools, settings.allowed_tools]
    denied = [*definition.disallowed_tools, *settings.disallowed_tools]
    off = set() if role is Role.TEAMMATE or teams_enabled(folder) else {Access.TEAM}
    if role is Role.SUBAGENT:
        run = runs.run_file(folder, name).get()
        allow_lists.append(run.tools_allow)
        denied += run.tools_deny
        off |= set() if run.may_spawn else {Access.SUBAGENTS}
    return [
        tool
        for tool in (*BUILT_IN, *extra)
        if role in tool.roles and tool.access not in off and not _names(denied, tool)
        if tool.access is Access.TEAM or all(allowed is None or _names(allowed, tool) for allowed in allow_lists)
    ]
