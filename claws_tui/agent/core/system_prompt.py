"""Builds the system prompt. It holds only what stays true for a whole epoch."""

import functools
import re
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from claws_tui.agent.core.context import AgentContext
from claws_tui.config.instructions import project_instructions
from claws_tui.config.names import Role
from claws_tui.config.skills import load_skills
from claws_tui.policy import rules
from claws_tui.state import agents, goals, subagent_runs
from claws_tui.team.access import file_classification
from claws_tui.team.checkouts import provision, users_project
from claws_tui.team.checks import requirement
from claws_tui.team.core.settings import settings_for
from claws_tui.team.execution import readable_files
from claws_tui.team.lifecycle import forking
from claws_tui.text import listing, one_line
from claws_tui.tools import registry

SKILL_DESCRIPTION_CHARACTERS = 400

_FILE_TOOLS = ("Read", "Edit", "Write", "Glob", "Grep")
# From a capital to a full stop, within one paragraph or item of a list.
_SENTENCE = re.compile(r"[A-Z](?:(?!\n\n|\n- )[^.])*\.(?: |\n +)?")
_WORD = re.compile(r"\w+")
_EMPTY_ITEM = re.compile(r"^- *(?:\n|\Z)", re.MULTILINE)


@functools.cache
def template(name: str) -> str:
    return (Path(__file__).parent / "prompts" / f"{name}.md").read_text(encoding="utf-8").strip()


@dataclass(frozen=True)
class SystemPrompt:
    # The start that is the same for every fresh teammate, so that they share it in the provider's cache.
    shared: str
    own: str

    def __str__(self) -> str:
        return self.shared + self.own


def system_prompt(context: AgentContext, tool_names: list[str]) -> SystemPrompt:
    team = context.team
    role_part = {
        Role.LEAD: "lead" if "TeamCreate" in tool_names else "alone",
        Role.TEAMMATE: "teammate",
        Role.SUBAGENT: "subagent",
    }[context.role]
    file_tools = [each for each in _FILE_TOOLS if each in tool_names]
    prefer = f"Prefer {listing(file_tools)} to shell equivalents. " if file_tools else ""
    sections = [template(role_part), template("working").format(prefer=prefer)]
    if role_part == "lead" and (other := forking.other_model(team)):
        sections.append(template("other_model").format(model=other))
    if "SubagentSpawn" in tool_names:
        sections.append(template(f"delegate_{settings_for(team).subagents.delegation_mode}"))
    sections = [_without_lacked(section, tool_names) for section in sections]
    may_read = functools.partial(readable_files.may_read, team, context.name)
    reads_claude = settings_for(team).claude_code
    sections.append(
        project_instructions(team.workspace, may_read, claude_code=reads_claude, can_read="Read" in tool_names)
    )
    sections += _skills(context, "Read" in tool_names)
    common = _joined(sections) + "\n\n"
    own = _own_part(context, tool_names)
    return SystemPrompt(common, own) if context.role is Role.TEAMMATE else SystemPrompt("", common + own)


def fork_notice(context: AgentContext, tool_names: list[str]) -> str:
    """Returns what a teammate that has its lead's system prompt must know in place of its own."""
    lacked = [tool["name"] for tool in context.conversation.epoch.tools] if context.conversation.epoch else []
    head = template("fork").format(name=context.name, lacked=listing(t for t in lacked if t not in tool_names))
    named_skills = _skills(context, can_read=False)
    return _joined(
        [head, _without_lacked(template("teammate"), tool_names), *named_skills, _own_part(context, tool_names)]
    )


def _without_lacked(text: str, tool_names: list[str]) -> str:
    """Returns one of our own prompts without the sentences that name a tool which the agent does not have."""
    lacked = {tool.name for tool in registry.BUILT_IN}.difference(tool_names)

    def if_usable(sentence: re.Match[str]) -> str:
        return sentence[0] if lacked.isdisjoint(_WORD.findall(sentence[0])) else ""

    return _EMPTY_ITEM.sub("", _SENTENCE.sub(if_usable, text))


def _joined(sections: list[str]) -> str:
    return "\n\n".join(filter(None, sections))


def _own_part(context: AgentContext, tool_names: list[str]) -> str:
    """Returns the sections on who the agent is, and where it works."""
    team = context.team
    name = context.name
    profile = agents.profile_file(team, name).get()
    goal = goals.current_file(team).get()
    parts = ["place"]
    if context.role is Role.TEAMMATE and profile.worktree:
        parts += ["worktree", "forked_paths" if profile.forked else "shared_contract"]
    elif context.role is Role.TEAMMATE:
        parts.append("shared_tree")
    elif context.role is Role.LEAD and goal.has_worktree:
        parts.append("goal_branch")
    facts = {
        "name": name,
        "workspace": goals.shared_tree(team),
        "target": goal.target,
        "cwd": agents.working_folder(team, name),
        "branch": team.branch(name),
        "platform": sys.platform,
        "date": time.strftime("%Y-%m-%d"),
    }
    file_classification.admit_definition(team, name, context.definition.path)
    sections = [template(part).format(**facts) for part in parts]
    sections.append(_check_and_checkout(context, tool_names))
    if role := _joined([profile.role or "", context.definition.instructions]):
        sections.append(f"# Your role\n\n{role}")
    return _joined(sections)


def _check_and_checkout(context: AgentContext, tool_names: list[str]) -> str:
    """Returns the section on the project's check, and on what the agent's checkout has beyond its commit."""
    team = context.team
    expected = requirement.expected_check(team, context.name)
    if expected.command:
        condition = ", provided that it passed before the work began" if expected.is_detected else ""
        lines = [f"The project's check is `{expected.command}`. Completions and merges must pass it{condition}."]
        lines.append("It runs in a clean checkout, which has only what is committed or declared in a manifest.")
        if "RunCheck" in tool_names:
            lines.append("RunCheck runs it on your work so far.")
    else:
        lines = [f"No check is run for you: {expected.why_unchecked or 'none is set or detected'}."]
    checkout = provision.checkout_of(team, subagent_runs.root_of(team, context.name))
    if subagent_runs.is_reviewer(team, context.name):
        lines.append("You work in a checkout of your own, which is thrown away.")
    elif checkout is None:
        lines.append("You work in the user's checkout, with their environment.")
        parts = users_project.project_in(team.workspace).parts
        lines += filter(None, (part.ecosystem.describe_users(part.folder) for part in parts))
    elif checkout.path.is_dir():
        lines += [f"- {each}" for each in checkout.describe()] or ["Your worktree has only what git tracks."]
    return "# The check and your checkout\n\n" + "\n".join(lines)


def _skills(context: AgentContext, can_read: bool) -> list[str]:
    """Returns a list of the skills, and the whole text of those that the definition names."""
    skills, problems = load_skills(context.team.workspace)
    named = context.definition.skills
    missing = [each for each in named if each not in skills]
    problems += [f"{context.definition.path} names the skill {each}, which is not there." for each in missing]
    for problem in problems:
        context.log.problem(problem)
    denials = rules.about("Skill", settings_for(context.team).deny)
    skills = {
        name: skill
        for name, skill in skills.items()
        if readable_files.may_read(context.team, context.name, skill.path)
        and not any(rule.fits_subject(name) for rule in denials)
    }
    lines = [
        f"- {one_line(skill.name)} ({skill.path}): {one_line(skill.description, SKILL_DESCRIPTION_CHARACTERS)}"
        for skill in skills.values()
        if can_read and not skill.hidden and skill.name not in named
    ]
    listed = "# Skills\n\nWhen one of these fits your work, Read its file first and follow it.\n\n" + "\n".join(lines)
    whole = [f"# Skill: {each.name} ({each.path})\n\n{each.instructions}" for each in map(skills.get, named) if each]
    return [listed, *whole] if lines else whole
