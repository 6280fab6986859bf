"""Writes a pull request's title and description. The lead's report stays out: it may claim work that has not landed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from claws_tui.redaction import without_secrets
from claws_tui.state.goals import Goal, GoalTask
from claws_tui.text import count, head_and_tail, one_line, plain

_MAX_TITLE = 72
_MAX_GOAL = 4000
_MAX_SUMMARY = 1000
# GitHub takes 65,536 characters, and Linux 128 KiB in one argument. This leaves room for what people add.
_MAX_LIST = 16_000
_CODE_SPAN = r"(?<!`)(?P<ticks>`+)(?!`).+?(?<!`)(?P=ticks)(?!`)"
_MENTION = r"(?<![\w/])@\w[\w/-]*"
_ISSUE_NUMBER = r"(?:\b[\w.-]+/[\w.-]+)?#\d+\b"
_MARKUP = r"[\\`<\[]"


@dataclass(frozen=True)
class Contents:
    """What a goal's branch has, and what it lacks."""

    # The completed tasks whose work it has, or that made no commit.
    tasks: tuple[GoalTask, ...]
    missing_tasks: tuple[GoalTask, ...]
    # The id and subject of each commit since the goal began.
    commits: tuple[str, ...]
    # How many commits from before the goal it has, and the base branch lacks.
    earlier_commits: int
    # Whether it is as the goal left it.
    is_unchanged_since: bool


def title(goal: Goal, contents: Contents) -> str:
    lines = [*goal.text.splitlines(), *(task.subject for task in contents.tasks), str(goal.target)]
    cleaned = (one_line(without_secrets(re.sub(r"^#+ ", "", line[:_MAX_GOAL])), _MAX_TITLE) for line in lines)
    return next(filter(None, cleaned))


def description(goal: Goal, contents: Contents) -> str:
    parts = []
    if text := _quoted(goal.text, _MAX_GOAL, keeps_issue_links=True):
        parts += ["## Goal", text]
    if contents.tasks:
        parts += ["## Tasks", _list([_task_entry(task) for task in contents.tasks])]
    if goal.lead_checked is not None or not any(task.commit for task in contents.tasks):
        parts += ["## Commits", _list([f"- {_as_text(without_secrets(line))}" for line in contents.commits])]
    if contents.missing_tasks:
        parts.append(f"Not included: {count(len(contents.missing_tasks), 'task')} of this goal.")
    if contents.earlier_commits:
        parts.append(f"The branch also has {count(contents.earlier_commits, 'commit')} from before this goal.")
    return "\n\n".join([*parts, "## Checks", _checks(goal, contents)])


def _task_entry(task: GoalTask) -> str:
    state = "no commit" if task.commit is None else "checked" if task.checked else "not checked"
    # A bare "#1" would link to an issue.
    line = f"- Task {task.id}: {_as_text(one_line(without_secrets(task.subject), 200))} ({state})"
    summary = _quoted(task.summary or "", _MAX_SUMMARY)
    return "\n  ".join([line, *summary.splitlines()])


def _checks(goal: Goal, contents: Contents) -> str:
    check = _code(one_line(without_secrets(goal.check), 200)) if goal.check else "the project's check"
    with_work = [task for task in contents.tasks if task.commit]
    passed = sum(bool(task.checked) for task in with_work)
    lines = []
    if passed:
        lines.append(f"{count(passed, 'task')} passed {check} on completion or on merging.")
    if passed < len(with_work):
        lines.append(f"Not checked: {count(len(with_work) - passed, 'task')}.")
    if goal.lead_checked is not None:
        lines.append(f"The lead's last commit {f'passed {check}' if goal.lead_checked else 'was not checked'}.")
    lines = lines or ["This work was not checked."]
    if not contents.is_unchanged_since:
        lines.append("The branch has changed since the goal ended, and this does not cover that change.")
    return " ".join(lines)


def _list(entries: Sequence[str]) -> str:
    """Returns as many entries as fit, and how many more there are."""
    length = 0
    for index, entry in enumerate(entries):
        length += len(entry) + 1
        if length > _MAX_LIST:
            return "\n".join([*entries[:index], f"- … and {len(entries) - index} more"])
    return "\n".join(entries)


def _quoted(text: str, limit: int, *, keeps_issue_links: bool = False) -> str:
    """Returns `text` as a block quote, in which GitLab does not obey a line such as "/merge"."""
    lines = head_and_tail(without_secrets(plain(text)).strip(), limit).splitlines()
    return "\n".join(f"> {_as_text(line, keeps_issue_links=keeps_issue_links)}".rstrip() for line in lines)


def _as_text(line: str, *, keeps_issue_links: bool = False) -> str:
    """Returns a line in which HTML, Markdown links, @names and issue numbers have no effect. Code spans stay."""
    references = _MENTION if keeps_issue_links else f"{_MENTION}|{_ISSUE_NUMBER}"

    def defuse(found: re.Match[str]) -> str:
        if found["ticks"]:
            return found[0]
        return _code(found[0]) if found["reference"] else f"\\{found[0]}"

    return re.sub(f"{_CODE_SPAN}|(?P<reference>{references})|{_MARKUP}", defuse, line)


def _code(text: str) -> str:
    ticks = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def placed_in(existing: str, goal: Goal, text: str) -> str:
    """Returns the description `existing` with `text` as the goal's part. What people and other goals wrote stays."""
    # Ids start at 1 in every clone, so the time tells one clone's goal from another's.
    key = f"{goal.id}-{int(goal.started_at)}"
    start = f"<!-- claws goal {key}: `claws pr` rewrites this part. Add your own text above or below it. -->"
    end = f"<!-- end of claws goal {key} -->"
    part = [start, "", text, "", end]
    lines = existing.replace("\r\n", "\n").rstrip().split("\n") if existing.strip() else []
    first = None
    for index, line in enumerate(lines):
        if line.rstrip() == start:
            first = index
        elif line.rstrip() == end and first is not None:
            return "\n".join([*lines[:first], *part, *lines[index + 1 :]])
    return "\n".join([*lines, "", *part] if lines else part)
