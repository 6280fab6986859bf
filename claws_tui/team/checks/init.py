"""`claws init`: tries what is detected on a fresh checkout, then saves and trusts it as the project's settings."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

from claws_tui.config import settings
from claws_tui.config.names import USER
from claws_tui.errors import ClawsError
from claws_tui.project.detect import Project
from claws_tui.project.registries import find as find_registries
from claws_tui.repo import git, gitdir
from claws_tui.state import registries
from claws_tui.state.atomic_io import Json
from claws_tui.state.checks import Check
from claws_tui.state.folder import TeamFolder
from claws_tui.team.access import repo_trust
from claws_tui.team.checkouts import users_project
from claws_tui.team.checks import run, trial
from claws_tui.team.core.settings import save_setting, settings_for
from claws_tui.team.execution.commands import Progress
from claws_tui.text import listing, table

_NO_TESTS = 'No tests were found. Name the command that checks this project in .thclaws/settings.json: {"verify": "…"}.'


@dataclass(frozen=True)
class Proposal:
    """What was found, and what became of it. `str()` of it is the report."""

    project: Project
    # The commands that would be in effect, from the settings or from detection.
    check: str | None
    set_up: str | None
    # Those that the settings lack, by their key.
    new_settings: dict[str, str] = field(default_factory=dict)
    tried: Check | None = None
    saved: bool = False
    # The user's changed files, which the fresh checkout lacked.
    uncommitted: tuple[str, ...] = ()
    # The hosts that the package managers named, which the strict sandbox lets commands reach.
    registries: tuple[str, ...] = ()
    sandbox_advice: str | None = None

    @property
    def failed_output(self) -> str | None:
        return self.tried.output if self.tried and not self.tried.ok else None

    @property
    def problems(self) -> list[str]:
        """The manifests that could not be read, and the tools that the commands use and this machine lacks."""
        words = f"{self.check} {self.set_up}".split()
        tools = dict.fromkeys(part.commands.tool.lower() for part in self.project.parts)
        missing = [tool for tool in tools if tool in words and not shutil.which(tool)]
        return self.project.problems + [f"This project uses {tool}, which is not on your PATH." for tool in missing]

    def to_json(self) -> Json:
        parts = [
            {"ecosystem": part.ecosystem.name, "tool": part.commands.tool, "folder": part.folder.name or "."}
            for part in self.project.parts
        ]
        return {
            "projects": parts,
            "verify": self.check,
            "setup": self.set_up,
            "problems": self.problems,
            "settings": self.new_settings,
            "passed": self.tried.ok if self.tried else None,
            "output": self.tried.output if self.tried else None,
            "saved": self.saved,
            "registries": list(self.registries),
        }

    def findings(self) -> list[tuple[str, str]]:
        """Returns a label and a text for each thing that was found."""
        rows = [("Project", self.project.title or "none that claws knows")]
        for label, key, command in (("Check", "verify", self.check), ("Set-up", "worktree.setup", self.set_up)):
            if command:
                rows.append((label, command if key in self.new_settings else f"{command}  (from your settings)"))
        if "worktree.setup" in self.new_settings:
            rows.append(("", "It runs only where what you have installed will not do."))
        if self.registries:
            rows.append(("Registries", ", ".join(self.registries)))
        return rows + [("Problem", problem) for problem in self.problems]

    def why_no_check(self) -> str:
        problems = self.project.problems
        return " ".join([*problems, "Correct that, and try again."]) if problems else _NO_TESTS

    def outcome(self) -> str:
        """Returns what became of the check, without its output."""
        if self.check is None and not self.project.problems:
            return _NO_TESTS
        if self.tried is None:
            return "Nothing was run or saved."
        if not self.tried.ok:
            sentences = [str(self.tried)]
            if self.uncommitted:
                sentences.append(f"That checkout lacks your uncommitted changes to: {listing(self.uncommitted, 5)}.")
            if self.project.install:
                sentences.append("If a package is missing, install the project's test dependencies in your checkout.")
            advice = "Nothing was saved. Mend it, or set `verify` in .thclaws/settings.json to a command that works."
            return " ".join([*sentences, advice])
        if self.saved:
            return f"{self.tried} Saved in .thclaws/settings.json, and trusted."
        return f"{self.tried} The settings have it already."

    def __str__(self) -> str:
        paragraphs = ["\n".join(table(self.findings())), self.failed_output, self.outcome(), self.sandbox_advice]
        return "\n\n".join(filter(None, paragraphs))


def propose(team: TeamFolder) -> Proposal:
    """Returns what is detected, beside what the settings say. It runs nothing, and changes nothing."""
    if not gitdir.is_checkout(team.workspace) or git.tip(team.workspace) is None:
        raise ClawsError(f"{team.workspace} has no commit. Commit the project, since a check runs on a commit.")
    if any(users_project.awaits_trust(team, name) for name in ("verify", "worktree_setup")):
        raise ClawsError("This repository's settings have their own commands. See them with `claws trust --list`.")
    chosen = settings_for(team)
    project = users_project.project_in(team.workspace)
    new_settings = {}
    if project.check and not chosen.verify:
        new_settings["verify"] = project.check
    if project.install and not chosen.worktree_setup:
        new_settings["worktree.setup"] = project.install
    return Proposal(project, chosen.verify or project.check, chosen.worktree_setup or project.install, new_settings)


def try_and_save(team: TeamFolder, actor: str, proposal: Proposal, progress: Progress) -> Proposal:
    """Runs the proposed check on HEAD. If it passes, the new settings are saved, and they alone are trusted.

    The project's registries are recorded whatever becomes of the check.
    """
    if actor != USER:
        raise ClawsError("Only the user may set the project's check. Ask them with SendMessage.")
    with ThreadPoolExecutor() as pool:
        found = pool.submit(_record_registries, team, proposal.project)
        advice = pool.submit(strict_advice, team)
        # Only a strict set-up needs them. Otherwise the check runs meanwhile.
        if settings_for(team).is_strict:
            found.result()
        result = _try_and_save(team, actor, proposal, progress)
    return replace(result, registries=found.result(), sandbox_advice=advice.result())


def _record_registries(team: TeamFolder, project: Project) -> tuple[str, ...]:
    hosts = find_registries(project, team.workspace)
    if hosts != registries.read(team.workspace):
        registries.write(team.workspace, hosts)
    return tuple(hosts)


def prepare_for_strict(team: TeamFolder) -> None:
    """Records the project's registries, or raises ClawsError on a machine that cannot keep the strict level."""
    from claws_tui.shell.network import support

    support.refuse_unless_strict_works()
    _record_registries(team, propose(team).project)


def strict_advice(team: TeamFolder) -> str | None:
    """Returns the advice to use the strict sandbox, unless the user has chosen a level or it cannot work here."""
    from claws_tui.shell.network import support

    if "sandbox" in settings.read_layer(settings.user_file()) or settings_for(team).is_strict:
        return None
    try:
        support.refuse_unless_strict_works()
    except ClawsError:
        return None
    return (
        "Agents' commands can read your keys and reach any host. Recommended: the strict sandbox, which hides "
        'credentials and asks before a host other than your registries. Add "bash": {"sandbox": "strict"} to '
        f"{settings.user_file()}."
    )


def _try_and_save(team: TeamFolder, actor: str, proposal: Proposal, progress: Progress) -> Proposal:
    if proposal.check is None:
        raise ClawsError(proposal.why_no_check())
    team.prepare()
    progress.say("Preparing a fresh checkout.")
    try:
        head = git.tip(team.workspace) or "HEAD"
        tried = run.run_on_commit(team, USER, head, proposal.check, "a fresh checkout", progress, approved=True)
    finally:
        trial.remove_trials_if_unneeded(team)
    if not tried.ok:
        changed = users_project.outside_installations(team, proposal.project, git.changed_paths(team.workspace))
        return replace(proposal, tried=tried, uncommitted=tuple(changed))
    if not proposal.new_settings:
        return replace(proposal, tried=tried)
    for key, command in proposal.new_settings.items():
        save_setting(settings.project_file(team.workspace), key, command)
    repo_trust.trust_settings(team, actor, proposal.new_settings)
    return replace(proposal, tried=tried, saved=True)
