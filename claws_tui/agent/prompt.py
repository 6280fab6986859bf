"""The system prompt. It holds only what stays true for a whole epoch."""

import functools
import sys
import time
from pathlib import Path

from claws_tui.agent.session import Session
from claws_tui.config.instructions import project_instructions
from claws_tui.config.names import Role
from claws_tui.state import agents
from claws_tui.team.settings import settings_for


@functools.cache
def template(name: str) -> str:
    return (Path(__file__).parent / "prompts" / f"{name}.md").read_text(encoding="utf-8").strip()


def system_prompt(session: Session, tool_names: list[str]) -> str:
    team, name = session.team, session.name
    profile = agents.profile_file(team, name).get()
    parts = {
        Role.LEAD: ["lead" if "TeamCreate" in tool_names else "alone"],
        Role.TEAMMATE: ["teammate", "worktree" if profile.worktree else "shared_tree"],
        Role.SUBAGENT: ["subagent"],
    }[session.role] + ["working"]
    if "SubagentSpawn" in tool_names:
        parts.append(f"delegate_{settings_for(team).subagents.delegation_mode}")
    facts = {
        "name": name,
        "workspace": team.workspace,
        "cwd": agents.working_folder(team, name),
        "branch": team.branch(name),
        "platform": sys.platform,
        "date": time.strftime("%Y-%m-%d"),
    }
    own = "\n\n".join(filter(None, [profile.role, session.definition.instructions]))
    sections = [template(part).format(**facts) for part in parts]
    return "\n\n".join(filter(None, [*sections, project_instructions(team.workspace), own and f"# Your role\n\n{own}"]))
