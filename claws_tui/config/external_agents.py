"""External agents: other programs as teammates, over the Agent Client Protocol. Their model is `agent/NAME`."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from claws_tui.config.command_spec import Program, read_program
from claws_tui.config.field_reader import normalize_key
from claws_tui.config.models import EXTERNAL_PREFIX
from claws_tui.config.settings import Settings
from claws_tui.errors import ClawsError
from claws_tui.text import listing, one_line


@dataclass(frozen=True)
class ExternalAgent:
    name: str
    title: str
    program: Program
    install: str | None = None
    login: str | None = None
    # Other words by which a user may name it.
    aliases: tuple[str, ...] = ()
    # The session mode in which it asks before it acts. Only what it asks about can be guarded.
    asking_mode: str | None = None
    # Its own extensions to the request that opens a session.
    session_meta: Mapping[str, Any] = field(default_factory=dict)

    @property
    def model(self) -> str:
        return EXTERNAL_PREFIX + self.name


_CLAUDE_TEAM_TOOLS = ["TeamCreate", "TeamDelete", "SendMessage", "EnterWorktree", "ExitWorktree"]
_CLAUDE_VARIABLES = {
    "CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS": "0",
    # Otherwise it may take its first turn before our MCP server is up, with no team tools.
    "MCP_CONNECTION_NONBLOCKING": "0",
    "MCP_CONNECT_TIMEOUT_MS": "30000",
}
# Left to itself opencode asks about almost nothing.
_OPENCODE_ASKS = json.dumps({"edit": "ask", "bash": "ask"})

BUILT_IN = (
    ExternalAgent(
        "claude",
        "Claude Code",
        Program("claude-agent-acp", env=_CLAUDE_VARIABLES),
        install="npm install -g @agentclientprotocol/claude-agent-acp",
        login="claude /login",
        aliases=("claude-code",),
        asking_mode="default",
        session_meta={"claudeCode": {"options": {"disallowedTools": _CLAUDE_TEAM_TOOLS}}},
    ),
    ExternalAgent(
        "codex",
        "Codex",
        Program("codex-acp"),
        install="npm install -g @agentclientprotocol/codex-acp",
        login="codex login",
        asking_mode="read-only",
    ),
    ExternalAgent(
        "gemini",
        "Gemini CLI",
        Program("gemini", ("--acp",)),
        install="npm install -g @google/gemini-cli",
        login="gemini",
        aliases=("gemini-cli",),
        asking_mode="default",
    ),
    ExternalAgent(
        "opencode",
        "opencode",
        Program("opencode", ("acp",), {"OPENCODE_PERMISSION": _OPENCODE_ASKS}),
        install="npm install -g opencode-ai",
        login="opencode auth login",
    ),
)


def known(settings: Settings) -> list[ExternalAgent]:
    """Returns the built-in agents, as `externalAgents` changes them, and then the user's own."""
    agents = {normalize_key(agent.name): agent for agent in BUILT_IN}
    for name, fields in settings.external_agents.items():
        install = fields.text("install")
        mode = fields.text("mode")
        if usual := agents.get(normalize_key(name)):
            program = read_program(fields, usual.program)
            agents[normalize_key(name)] = replace(usual, program=program, asking_mode=mode or usual.asking_mode)
        else:
            agents[normalize_key(name)] = ExternalAgent(name, name, read_program(fields), install, asking_mode=mode)
    return list(agents.values())


def installed(settings: Settings) -> list[str]:
    """Returns the models, such as `agent/opencode`, that can be used on this machine."""
    try:
        agents = known(settings)
    except ClawsError:
        # `find` reports a mistake in externalAgents when one of them is used.
        agents = list(BUILT_IN)
    return [agent.model for agent in agents if _is_installed(agent)]


def _is_installed(agent: ExternalAgent) -> bool:
    try:
        return agent.program.locate() is not None
    except ClawsError:
        # Its command names a variable that is not set.
        return False


def find(settings: Settings, model: str, workspace: Path | None = None) -> ExternalAgent:
    """Returns the agent that `model` names. Refuses one that is unknown or not installed, saying what to do."""
    wanted = normalize_key(model.removeprefix(EXTERNAL_PREFIX))
    agents = known(settings)
    named = [each for each in agents if normalize_key(each.name) == wanted]
    named += [each for each in agents if wanted in map(normalize_key, each.aliases)]
    if not named:
        raise ClawsError(
            f"There is no external agent '{one_line(model, 60)}'. These are known: "
            f"{listing(each.model for each in agents)}. Add others under externalAgents in your settings; "
            "those in a project's settings need `claws trust`."
        )
    agent = named[0]
    try:
        found = agent.program.expanded().locate(workspace)
    except ClawsError as error:
        raise ClawsError(f"{agent.model} cannot start: {error}.") from error
    if found is None:
        advice = f"Install it with `{agent.install}`" if agent.install else "Install it, or correct externalAgents"
        raise ClawsError(f"{agent.model} is not installed: there is no command '{agent.program.command}'. {advice}.")
    return agent
