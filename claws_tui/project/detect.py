"""Finds the projects in a checkout, and the commands that install and test them. It only reads files."""

import hashlib
import os
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from claws_tui.project.ecosystems.base import Commands, Ecosystem, ProjectFolder
from claws_tui.project.ecosystems.registry import ECOSYSTEMS, MAKE, has_name_like

MAX_PARTS = 8
# Folders whose manifests belong to samples or to other people's code.
_NOT_PROJECTS = frozenset(
    "benchmarks build dist doc docs example examples fixtures fuzz node_modules sample samples scripts "  # noqa: SIM905
    "src test testdata tests third_party tools vendor website".split()
)


@dataclass(frozen=True)
class Part:
    """One ecosystem's project, in one folder of a checkout."""

    ecosystem: Ecosystem
    folder: ProjectFolder
    commands: Commands

    @property
    def title(self) -> str:
        tool = "" if self.commands.tool.lower() == self.ecosystem.name.lower() else f" with {self.commands.tool}"
        place = f" in {self.folder.name}/" if self.folder.name else ""
        return f"{self.ecosystem.name}{tool}{place}"

    @property
    def key(self) -> str:
        return f"{self.ecosystem.name}:{self.folder.name}"

    @property
    def install(self) -> str | None:
        return self._from_the_top(self.commands.install)

    @property
    def check(self) -> str | None:
        return self._from_the_top(self.commands.check)

    def _from_the_top(self, command: str | None) -> str | None:
        if command and self.folder.name:
            return f"(cd {shlex.quote('./' + self.folder.name)} && {command})"
        return command

    def manifests(self) -> list[str]:
        """Returns the tracked files that decide what is installed, relative to the part's folder."""
        globs = self.ecosystem.manifest_globs(self.folder)
        return [name for name in matching(self.folder.files, globs) if (self.folder.path / name).is_file()]

    def dependency_digest(self) -> str:
        """Returns a value that differs whenever the manifests ask for something else to be installed."""
        digest = hashlib.sha256()
        for name in self.manifests():
            digest.update(os.fsencode(f"\0{name}\0") + self.ecosystem.dependency_part(self.folder, name))
        return digest.hexdigest()


@dataclass(frozen=True)
class Project:
    parts: tuple[Part, ...] = ()

    @property
    def title(self) -> str:
        return ", ".join(part.title for part in self.parts)

    @property
    def problems(self) -> list[str]:
        return [problem for part in self.parts for problem in part.ecosystem.problems(part.folder)]

    @property
    def install(self) -> str | None:
        return chained(part.install for part in self.parts)

    @property
    def check(self) -> str | None:
        """The tests of the projects at the top, else its Makefile's, else those of the projects in folders."""
        at_top = [part for part in self.parts if not part.folder.name]
        return (
            chained(part.check for part in at_top if part.ecosystem is not MAKE)
            or chained(part.check for part in at_top)
            or chained(part.check for part in self.parts)
        )


def chained(commands: Iterable[str | None]) -> str | None:
    return " && ".join(filter(None, commands)) or None


def matching(paths: Sequence[str], globs: Sequence[str]) -> list[str]:
    """Returns the paths whose last part matches a glob. Most of a large repository is ruled out by its endings."""
    endings = tuple(glob.rpartition("*")[2] for glob in globs)
    return [path for path in paths if path.endswith(endings) and has_name_like(path, globs)]


def _has_marker(checkout: Path, marker: str) -> bool:
    # Every new agent comes here, and `Path.glob` would compile each pattern.
    return any(checkout.glob(marker)) if "*" in marker else (checkout / marker).exists()


def candidates(checkout: Path) -> list[tuple[Ecosystem, str]]:
    """Returns each ecosystem that has a project at the top, or else in a folder just below it, with that folder."""
    found: list[tuple[Ecosystem, str]] = []
    names = sorted(name for name in os.listdir(checkout) if not name.startswith(".") and name not in _NOT_PROJECTS)
    folders = [name for name in names if (checkout / name).is_dir() and not (checkout / name).is_symlink()]
    for ecosystem in ECOSYSTEMS:
        if any(_has_marker(checkout, marker) for marker in ecosystem.markers):
            found.append((ecosystem, ""))
        elif ecosystem is not MAKE:
            manifests = [marker for marker in ecosystem.markers if "*" not in marker]
            found += [
                (ecosystem, each) for each in folders if any((checkout / each / name).exists() for name in manifests)
            ]
    return found


def detect(checkout: Path, tracked: Sequence[str]) -> Project:
    """Returns the projects among the `tracked` files of `checkout`."""
    parts = []
    for ecosystem, name in candidates(checkout):
        folder = project_folder(checkout, name, tracked)
        if folder.files:
            part = Part(ecosystem, folder, ecosystem.detect(folder))
            if part.check or ecosystem is not MAKE:
                parts.append(part)
    return Project(tuple(parts[:MAX_PARTS]))


def project_folder(checkout: Path, name: str, tracked: Sequence[str]) -> ProjectFolder:
    prefix = f"{name}/" if name else ""
    return ProjectFolder(checkout, name, [path.removeprefix(prefix) for path in tracked if path.startswith(prefix)])
