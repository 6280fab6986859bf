import json
import shutil
import tempfile
from pathlib import Path

import pytest

from claws_tui.config.team_files import MemberSpec
from claws_tui.errors import ClawsError
from claws_tui.shell import sandbox
from claws_tui.state.agents import activity_file
from claws_tui.team.core import supervision
from claws_tui.team.execution import commands, sandbox_policy
from claws_tui.team.lifecycle import spawning
from claws_tui.team.subagents import spawning as subagents
from claws_tui.tools import gate, permission_check, registry
from claws_tui.tools.base import Call, ToolCallbacks
from tests.harness import require


class Bench:
    """A team with no process running, whose agents' calls a test makes itself."""

    def __init__(self, team):
        self.team = team
        self.workspace = team.workspace

    def tools(self, name):
        return {
            tool.name: tool for tool in registry.tools_for(self.team, name, registry.definition_of(self.team, name))
        }

    def call(self, actor, tool, /, callbacks=None, **arguments):
        return gate.call_tool(
            self.tools(actor)[tool], Call(self.team, actor, "id", callbacks or ToolCallbacks()), arguments
        )

    def verdict(self, actor, tool, /, **arguments):
        """Returns `runs`, `asks` or the refusal. The call is only judged."""
        try:
            chosen = self.tools(actor)[tool] if isinstance(tool, str) else tool
            parsed = chosen.input_type.parse(arguments)
            return "asks" if permission_check.judge(chosen, Call(self.team, actor, "id"), parsed).asks else "runs"
        except ClawsError as error:
            return str(error)

    def verdicts(self, actor, lines):
        bash = self.tools(actor)["Bash"]
        return {command: self.verdict(actor, bash, command=command) for command in lines}

    def settings(self, project=False, **values):
        path = self.workspace / ".thclaws" if project else Path.home() / ".config/thclaws"
        path.mkdir(parents=True, exist_ok=True)
        (path / "new").write_text(json.dumps(values))
        (path / "new").replace(path / "settings.json")

    def write(self, name, text="text\n"):
        path = self.workspace / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def ready(self, name, actor="user", **fields):
        return spawning.make_ready(self.team, actor, MemberSpec(name, **fields)).folder

    def child(self, parent, **fields):
        if parent != "user":
            activity_file(self.team, parent).update(tools=tuple(self.tools(parent)))
        return subagents.spawn(self.team, parent, subagents.SpawnRequest("Look around", **fields)).name


@pytest.fixture
def bench(team, monkeypatch):
    monkeypatch.setattr(supervision, "ensure_supervisor", lambda team: None)
    yield Bench(team)
    for name in (*supervision.all_agent_names(team), "user"):
        shutil.rmtree(sandbox_policy.temp_folder(team, name), ignore_errors=True)


@pytest.fixture
def confined(monkeypatch):
    """For tests that only judge, so that they mean the same on a machine with no sandbox."""
    monkeypatch.setattr(commands, "is_confined", lambda team: True)


@pytest.fixture
def use_sandbox(monkeypatch):
    def use(kind):
        monkeypatch.setenv(sandbox.CHOICE_VARIABLE, kind)
        require(sandbox.available() == kind, f"{kind} does not work on this machine")

    return use


@pytest.fixture(autouse=True)
def own_temp_root(tmp_path, monkeypatch):
    """Whatever these tests' commands write lands under the test's own folder."""
    folder = tmp_path.resolve() / "tmp"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
