"""Finds, opens and edits pull requests with GitHub's `gh` or GitLab's `glab`.

Each value is passed as `--flag=value`, so one that starts with "-" is not read as a flag.
"""

import json
import os
import re
import shutil
import subprocess
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import quote, urlencode

from claws_tui.errors import ClawsError, describe
from claws_tui.redaction import without_secrets
from claws_tui.repo.remotes import Address
from claws_tui.text import one_line

_TIMEOUT_SECONDS = 120
# These would put colour codes into the JSON.
_FORCED_COLOUR = ("GH_FORCE_TTY", "CLICOLOR_FORCE")


@dataclass(frozen=True)
class Route:
    """Where a pull request comes from, and where it goes."""

    branch: str
    base: str
    # The repository that has `base`. None if its remote is a folder.
    repository: Address | None
    # The repository that has `branch`, if that is another one.
    fork: Address | None
    # With only one remote, the program finds the repository itself, and so resolves ssh's host aliases.
    has_several_remotes: bool


@dataclass(frozen=True)
class OpenRequest:
    number: int
    url: str
    base: str
    description: str


@dataclass(frozen=True)
class CodeHost(ABC):
    workspace: Path
    route: Route

    program: ClassVar[str]
    # A word in the names of its servers.
    brand: ClassVar[str]

    def find(self) -> OpenRequest | None:
        """Returns the branch's open request. Somebody else's fork may have a branch of that name, which is ignored."""
        try:
            found = self._open_requests()
        except (ValueError, KeyError, TypeError) as error:
            raise ClawsError(f"The answer of {self.program} could not be read ({describe(error)}).") from error
        return min(found, key=lambda each: each.base != self.route.base, default=None)

    @abstractmethod
    def create(self, title: str, description: str) -> str:
        """Opens a request, and returns its URL."""

    @abstractmethod
    def set_description(self, request: OpenRequest, description: str) -> None: ...

    @abstractmethod
    def form_url(self, repository: Address) -> str:
        """Returns the page on which a person can open the request."""

    @abstractmethod
    def _open_requests(self) -> list[OpenRequest]: ...

    @abstractmethod
    def _advice(self, status: int) -> str:
        """Returns what to do after the program has failed with that exit status."""

    def _run(self, *arguments: str, stdin: str = "") -> str:
        name = " ".join([self.program, *arguments[:2]])
        try:
            done = subprocess.run(
                [self.program, *arguments],
                cwd=self.workspace,
                env={key: value for key, value in os.environ.items() if key not in _FORCED_COLOUR},
                input=stdin,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=_TIMEOUT_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired as error:
            raise ClawsError(f"`{name}` gave no answer in {_TIMEOUT_SECONDS} seconds.") from error
        except OSError as error:
            raise ClawsError(f"`{name}` could not be started: {describe(error)}.") from error
        if done.returncode:
            said = one_line(without_secrets(done.stderr or done.stdout), 600)
            raise ClawsError(f"`{name}` failed: {said}\n{self._advice(done.returncode)}")
        return done.stdout

    def _url_in(self, output: str) -> str:
        urls: list[str] = re.findall(r"https?://[!-~]+", output)
        if not urls:
            raise ClawsError(f"{self.program} printed no URL, so the request may not have been opened.")
        return urls[-1]


class GitHub(CodeHost):
    program = "gh"
    brand = "github"
    _NOT_LOGGED_IN = 4

    def create(self, title: str, description: str) -> str:
        branches = (f"--head={self._head}", f"--base={self.route.base}")
        return self._url_in(self._pr("create", *branches, f"--title={title}", "--body-file=-", stdin=description))

    def set_description(self, request: OpenRequest, description: str) -> None:
        self._pr("edit", str(request.number), "--body-file=-", stdin=description)

    def form_url(self, repository: Address) -> str:
        return f"{repository.url}/compare/{quote(self.route.base)}...{quote(self._head, safe='/:')}?expand=1"

    def _open_requests(self) -> list[OpenRequest]:
        fields = "number,url,baseRefName,body,isCrossRepository,headRepositoryOwner"
        listed = self._pr("list", f"--head={self.route.branch}", "--state=open", "--limit=100", f"--json={fields}")
        return [
            OpenRequest(int(each["number"]), each["url"], each["baseRefName"], each["body"])
            for each in json.loads(listed)
            if self._is_ours(each)
        ]

    def _is_ours(self, request: dict[str, Any]) -> bool:
        if self._fork_owner is None:
            return not request["isCrossRepository"]
        return str((request["headRepositoryOwner"] or {}).get("login")).lower() == self._fork_owner.lower()

    def _advice(self, status: int) -> str:
        if status == self._NOT_LOGGED_IN:
            return "gh is not logged in. Log in with `gh auth login`."
        return "`gh auth status` shows whether you are logged in."

    @property
    def _fork_owner(self) -> str | None:
        return self.route.fork.path.partition("/")[0] if self.route.fork else None

    @property
    def _head(self) -> str:
        return f"{self._fork_owner}:{self.route.branch}" if self._fork_owner else self.route.branch

    def _pr(self, *arguments: str, stdin: str = "") -> str:
        repository = self.route.repository if self.route.has_several_remotes else None
        where = [f"--repo={repository.host}/{repository.path}"] if repository else []
        return self._run("pr", *arguments, *where, stdin=stdin)


class GitLab(CodeHost):
    """glab cannot read a description from a file, so that is one argument."""

    program = "glab"
    brand = "gitlab"

    def create(self, title: str, description: str) -> str:
        route = self.route
        source = route.fork or route.repository
        head = [f"--head={source.url}"] if source and route.has_several_remotes else []
        branches = (f"--source-branch={route.branch}", f"--target-branch={route.base}")
        text = (f"--title={title}", f"--description={description}")
        return self._url_in(self._mr("create", *head, *branches, *text, "--yes"))

    def set_description(self, request: OpenRequest, description: str) -> None:
        self._mr("update", str(request.number), f"--description={description}")

    def form_url(self, repository: Address) -> str:
        route = self.route
        query = urlencode({"merge_request[source_branch]": route.branch, "merge_request[target_branch]": route.base})
        return f"{(route.fork or repository).url}/-/merge_requests/new?{query}"

    def _open_requests(self) -> list[OpenRequest]:
        listed = json.loads(self._mr("list", f"--source-branch={self.route.branch}", "--output=json"))
        fork = self.route.fork
        fork_id = json.loads(self._run("repo", "view", fork.url, "--output=json"))["id"] if fork and listed else None
        return [
            OpenRequest(int(each["iid"]), each["web_url"], each["target_branch"], each["description"] or "")
            for each in listed
            if each["source_project_id"] == (fork_id or each["target_project_id"])
        ]

    def _advice(self, status: int) -> str:
        return "If `glab auth status` shows that you are not logged in, use `glab auth login`."

    def _mr(self, *arguments: str) -> str:
        repository = self.route.repository if self.route.has_several_remotes else None
        return self._run("mr", *arguments, *([f"--repo={repository.url}"] if repository else []))


def possible(workspace: Path, route: Route) -> list[CodeHost]:
    """Returns the kind of host that the server's name shows, or every kind if it shows none."""
    hosts = [GitHub(workspace, route), GitLab(workspace, route)]
    return [each for each in hosts if route.repository and each.brand in route.repository.host] or hosts


def installed(workspace: Path, route: Route) -> list[CodeHost]:
    return [each for each in possible(workspace, route) if shutil.which(each.program)]
