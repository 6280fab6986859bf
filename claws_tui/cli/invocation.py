"""One run of the command: what it was given, the team that it means, and how it prints."""

import argparse
import errno
import functools
import json
import os
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from claws_tui.config.parsers import MAX_BYTES
from claws_tui.errors import ClawsError, UsageError
from claws_tui.state import folder
from claws_tui.state.folder import TeamFolder
from claws_tui.text import plain

if TYPE_CHECKING:
    from claws_tui.team.status.team_view import TeamView


def _print(text: str, stream: TextIO) -> None:
    """Prints a line. If the reader has gone, the command still does its work and gives its exit status."""
    try:
        print(text, file=stream, flush=True)
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.EIO):
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


class Invocation:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args

    def given(self, option: str) -> Any:
        """Returns one of the options that go before or after any command, or None."""
        return getattr(self.args, option, None)

    @property
    def start(self) -> Path:
        return Path(self.given("directory") or ".").expanduser()

    def path(self, written: str) -> Path:
        """Returns a path from the command line. As in git, -C changes what it is relative to."""
        return self.start / Path(written).expanduser()

    @functools.cached_property
    def team(self) -> TeamFolder:
        if self.given("claude_team") is not None:
            raise ClawsError(
                "With --claude-team you can open the workstation, or use status, inbox, send, task list and task add. "
                "Do the rest in Claude Code itself."
            )
        key = self.given("team")
        path = self.given("team_dir")
        if key is not None and path is not None:
            raise UsageError("Give --team or --team-dir, not both.")
        if path is None and key is None and self.given("directory") is None:
            path = os.environ.get("THCLAWS_TEAM_DIR")
        workspace = folder.find_workspace(self.start)
        team = folder.team_at(self.path(path), workspace) if path else folder.team_in(workspace, key)
        team.check_format()
        return team

    @functools.cached_property
    def view(self) -> "TeamView":
        if (name := self.given("claude_team")) is not None:
            if self.given("team") is not None or self.given("team_dir") is not None:
                raise UsageError("Give only one of --team, --team-dir and --claude-team.")
            from claws_tui.team.claude_code.view import ClaudeCodeTeam

            return ClaudeCodeTeam(name)
        from claws_tui.team.status.team_view import OwnTeam

        return OwnTeam(self.team)

    @property
    def options(self) -> dict[str, Any]:
        """The flags that stay with a team, under the keys of a settings file."""
        flags = {"model": self.given("model"), "permissions": self.given("permission_mode")}
        flags["budgetUsd"] = self.given("budget")
        if self.given("accept_all"):
            flags |= {"permissions": "auto", "acceptAll": True}
        return {key: value for key, value in flags.items() if value is not None}

    def text(self, written: str) -> str:
        """Returns `written`, or standard input for "-"."""
        if written != "-":
            return written
        return sys.stdin.buffer.read(MAX_BYTES + 1).decode("utf-8-sig", "replace").removesuffix("\n")

    def say(self, text: str) -> None:
        """Prints progress. With --json it goes to standard error, to keep the output one document."""
        _print(plain(text), sys.stderr if self.given("json") else sys.stdout)

    def warn(self, text: str) -> None:
        _print(f"claws: {plain(text)}", sys.stderr)

    def report(self, data: object, text: str | None = None) -> None:
        """Prints the command's result: `data` with --json, and otherwise `text`."""
        if self.given("json"):
            # JSON escapes the low control characters by itself, but not the high ones.
            document = json.dumps(data, indent=2, ensure_ascii=False)
            _print(re.sub("[\x7f-\x9f\ud800-\udfff]", lambda found: f"\\u{ord(found[0]):04x}", document), sys.stdout)
        elif text:
            _print(plain(text), sys.stdout)

    def done(self, text: str, **data: object) -> None:
        """Prints a result that is one sentence. With --json, it is `message`, beside `data`."""
        self.report({"message": text, **data}, text)
