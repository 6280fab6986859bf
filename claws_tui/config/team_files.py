"""A team written down in TOML, JSON or YAML."""

from dataclasses import dataclass
from pathlib import Path

from claws_tui.config import files
from claws_tui.config.choices import ISOLATIONS, LEVELS, Level
from claws_tui.config.fields import Fields, Source
from claws_tui.config.models import model_at
from claws_tui.config.names import check_member_name, check_name
from claws_tui.errors import ClawsError

_PARSERS = {
    ".toml": files.parse_toml,
    ".json": files.parse_json,
    ".jsonc": files.parse_json,
    ".yaml": files.parse_yaml,
    ".yml": files.parse_yaml,
}


@dataclass(frozen=True)
class MemberSpec:
    """What is asked of one member. None leaves the choice to its definition, then to the team."""

    name: str
    role: str | None = None
    prompt: str | None = None
    model: str | None = None
    isolation: str | None = None
    cwd: str | None = None
    classification_ceiling: Level | None = None
    plan_approval: bool | None = None


@dataclass(frozen=True)
class TaskSpec:
    subject: str
    description: str = ""
    owner: str | None = None
    # Positions, from 0, of earlier tasks in the same file.
    after: tuple[int, ...] = ()


@dataclass(frozen=True)
class TeamSpec:
    name: str
    members: tuple[MemberSpec, ...] = ()
    description: str | None = None
    task: str | None = None
    lead: MemberSpec | None = None
    tasks: tuple[TaskSpec, ...] = ()
    idle_timeout_seconds: float | None = None
    max_lifetime_seconds: float | None = None
    classification_ceiling: Level | None = None


def read_team_file(path: Path) -> TeamSpec:
    if (parse := _PARSERS.get(path.suffix.lower())) is None:
        raise ClawsError(f"{path}: a team file must end in .toml, .json or .yaml.")
    text = files.read_text(path)
    top = Fields(parse(text, path), Source(str(path), text))
    name, task = top.required_text("name"), top.required_text("task")
    entries = top.sections("members")
    leads = [_member(entry) for entry in entries if entry.flag("is_lead")]
    members = [_member(entry) for entry in entries if not entry.flag("is_lead")]
    if len(leads) != 1:
        raise top.error("members", f"must have exactly one member with is_lead = true, but has {len(leads)}")
    try:
        check_name(name, "team name")
        check_name(leads[0].name, "role")
        roles = {leads[0].name.lower()}
        for member in members:
            if check_member_name(member.name).lower() in roles:
                raise ClawsError(f"the role '{member.name}' is used twice. Give each member its own.")
            roles.add(member.name.lower())
    except ClawsError as error:
        raise ClawsError(f"{path}: {error}") from error
    return TeamSpec(
        name=name,
        members=tuple(members),
        description=top.text("description"),
        task=task,
        lead=leads[0],
        tasks=_tasks(top, [member.name for member in members]),
        idle_timeout_seconds=top.number("idle_timeout_seconds"),
        max_lifetime_seconds=top.number("max_lifetime_seconds"),
        classification_ceiling=top.choice("classification_ceiling", LEVELS),
    )


def _member(fields: Fields) -> MemberSpec:
    return MemberSpec(
        name=fields.required_text("role"),
        role=fields.required_text("description"),
        prompt=fields.text("initial_task"),
        model=model_at(fields, "model"),
        isolation=fields.choice("isolation", ISOLATIONS),
        classification_ceiling=fields.choice("classification_ceiling", LEVELS),
        plan_approval=fields.flag("plan_approval"),
    )


def _tasks(top: Fields, members: list[str]) -> tuple[TaskSpec, ...]:
    """A task waits on earlier ones, named by their `id`, their subject or their position from 1."""
    tasks: list[TaskSpec] = []
    earlier: dict[str, int] = {}
    for position, fields in enumerate(top.sections("tasks")):
        subject = fields.required_text("subject")
        blockers = fields.words("blocked_by") or ()
        for blocker in blockers:
            if blocker not in earlier:
                raise fields.error("blocked_by", f"of '{subject}' names '{blocker}', which is no earlier task")
        owner = fields.choice("owner", {name: name for name in members})
        tasks.append(TaskSpec(subject, fields.text("description") or "", owner, tuple(earlier[b] for b in blockers)))
        earlier.setdefault(str(position + 1), position)
        earlier |= {subject: position, fields.text("id") or subject: position}
    return tuple(tasks)
