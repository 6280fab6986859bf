"""Drives claws for real: its own processes, real git, and the SDK against a scripted model."""

import fnmatch
import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import defaultdict, deque
from pathlib import Path

import psutil
import pytest

from claws_tui.config.providers import BUILT_IN
from claws_tui.demo.server import Answer, ApiError, ScriptedServer, ToolUse, use
from claws_tui.state import inbox, transcript
from claws_tui.state.folder import team_in

__all__ = ["Answer", "ApiError", "Claws", "Model", "ToolUse", "git", "is_running", "require", "use", "wait_for"]

ROOT = Path(__file__).parent.parent
PATIENCE = 60
_FOREIGN = re.compile(
    r"(ANTHROPIC_|CLAUDE|THCLAWS_|CLAWS_|GIT_(AUTHOR|COMMITTER|CONFIG)|XDG_|TMUX|AWS_).*"
    r"|(OPENAI|OPENROUTER|GEMINI|GOOGLE|OLLAMA)_.*"
    r"|.*_(proxy|PROXY)|NO_COLOR|PYTHONDONTWRITEBYTECODE"
)
# A port that is ours and takes no connection. Without a scripted model, every provider's address is this one.
_NOWHERE = socket.socket()
_NOWHERE.bind(("127.0.0.1", 0))
NOWHERE = f"http://127.0.0.1:{_NOWHERE.getsockname()[1]}"


def require(condition, reason):
    """Skips the test unless `condition` holds. CI installs all that the tests need, so there the test fails instead."""
    if condition:
        return
    if os.environ.get("CI"):
        pytest.fail(f"CI must run this test, but {reason}")
    pytest.skip(reason)


def wait_for(condition, what=None):
    """Returns the first true value of `condition`. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"never happened: {what or condition}"
        time.sleep(0.02)
    return value


def git(folder, *arguments):
    done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def clean_environment(home):
    """Returns this process's environment with `home` for HOME, and none of this machine's keys or settings."""
    (home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n")
    kept = {name: value for name, value in os.environ.items() if not _FOREIGN.fullmatch(name)}
    nowhere = {provider.url_variables[0]: NOWHERE for provider in BUILT_IN.values() if provider.url_variables}
    own = {"HOME": str(home), "TMUX_TMPDIR": str(home), "GIT_CONFIG_NOSYSTEM": "1", "PYTHONPATH": str(ROOT)}
    return kept | nowhere | own


def make_repository(folder):
    """Makes a repository with one commit, on `main`."""
    folder.mkdir()
    (folder / "README.md").write_text("# Shop\n")
    git(folder, "init", "--quiet")
    git(folder, "add", ".")
    git(folder, "commit", "--quiet", "-m", "First")
    return folder


def is_running(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Model:
    """The scripted model. An agent is named by its X-Claws-Agent header, and patterns such as `lead/*` work.

    A step is a text, a `use(...)`, a list of those, an `Answer`, a `ApiError`, or a function from the request to one.
    An agent with no step left, and no `always`, says "ok".
    """

    def __init__(self):
        self.requests = []
        self._steps = defaultdict(deque)
        self._always = {}
        self._lock = threading.Lock()
        self.server = ScriptedServer(self._answer)

    def script(self, agent, *steps):
        self._steps[agent].extend(steps)

    def always(self, agent, step):
        self._always[agent] = step

    def of(self, agent):
        return [request for request in self.requests if fnmatch.fnmatchcase(request.agent, agent)]

    def request(self, agent, number):
        """Waits for the agent's request of that number, from 1."""
        wait_for(lambda: len(self.of(agent)) >= number, f"request {number} from {agent}")
        return self.of(agent)[number - 1]

    def heard(self, agent, text):
        """Waits for a request from the agent whose last message has `text` in its mail, notices or tool results."""

        def found():
            return next((r for r in self.of(agent) if text in "\n".join([r.new_text, *r.results])), None)

        return wait_for(found, f"{agent} hearing {text!r}")

    def _answer(self, request):
        with self._lock:
            self.requests.append(request)
            queued = [
                steps for name, steps in list(self._steps.items()) if steps and fnmatch.fnmatchcase(request.agent, name)
            ]
            standing = [step for name, step in self._always.items() if fnmatch.fnmatchcase(request.agent, name)]
            step = queued[0].popleft() if queued else [*standing, "ok"][0]
        step = step(request) if callable(step) else step
        if isinstance(step, Answer | ApiError):
            return step
        return Answer(step if isinstance(step, list) else [step])


class Claws:
    """The command, in a workspace. `claws("send", "lead", "hi")` asserts exit status 0 unless given `status`."""

    command = (sys.executable, "-P", "-m", "claws_tui")

    def __init__(self, workspace):
        self.workspace = workspace
        self.team = team_in(workspace)

    def __call__(self, *arguments, status=0, input=None, env=None, cwd=None):
        done = subprocess.run(
            [*self.command, *map(str, arguments)],
            cwd=cwd or self.workspace,
            env=os.environ | (env or {}),
            input=input or "",
            capture_output=True,
            text=True,
            timeout=PATIENCE * 2,
        )
        assert status in (None, done.returncode), f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
        assert "Traceback" not in done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def start(self, *arguments, **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([*self.command, *map(str, arguments)], cwd=self.workspace, **(pipes | options))

    def settings(self, **values):
        """Adds to the user's own settings file, whose commands need no `claws trust`."""
        path = Path.home() / ".config/thclaws/settings.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | values))

    def agent(self, name):
        from claws_tui.team.status.overview import overview

        team = overview(self.team)
        return next(agent for agent in (*team.agents, *team.subagents) if agent.name == name)

    def wait_state(self, name, state):
        return wait_for(lambda: (agent := self.agent(name)).state == state and agent, f"{name} being {state}")

    def settle(self):
        from claws_tui.team.status.quiescence import is_settled

        wait_for(lambda: is_settled(self.team), "the team coming to rest")

    def mail(self, name):
        return inbox.history(self.team, name)

    def signals(self, name, kind):
        """Returns the bodies of the control messages of that type to `name`."""
        bodies = [json.loads(each.text) for each in self.mail(name) if each.text.startswith('{"type"')]
        return [body for body in bodies if body["type"] == kind]

    def transcript(self, name):
        return list(transcript.entries(self.team, name))

    def log(self, name):
        return self.team.log(name).read_text(errors="replace")

    def supervisor_pid(self):
        return int((self.team.path / "supervisor.pid").read_text().split()[0])


def processes_under(folder):
    """Returns the pids of the running supervisors, agents and commands that teams under `folder` have on record."""
    from claws_tui.shell.processes import recorded_pid

    found = set()
    for parent, _, names in os.walk(folder):
        for name in names:
            if name in ("supervisor.pid", "pid", "launched") or (name.isdigit() and parent.endswith("commands")):
                found.add(recorded_pid(Path(parent, name)))
    return found - {None, os.getpid()}


def save_coverage(folder):
    """Has the processes of the teams under `folder` save their coverage and exit, unless they are stuck."""
    if "TEST_COVERAGE" not in os.environ:
        return
    pids = processes_under(folder)
    for pid in pids:
        _signal(pid, signal.SIGPWR)
    deadline = time.monotonic() + 5
    wait_for(lambda: not any(map(is_running, pids)) or time.monotonic() > deadline)


def kill_everything(folder):
    """Kills the processes of the teams under `folder`. All are frozen first, so that none replaces one that died."""
    frozen = set()
    while fresh := processes_under(folder) - frozen:
        for pid in fresh:
            try:
                family = [pid, *(child.pid for child in psutil.Process(pid).children(recursive=True))]
            except psutil.Error:
                family = [pid]
            for member in family:
                _signal(member, signal.SIGSTOP)
            frozen.update(family)
    for pid in frozen:
        _signal(pid, signal.SIGKILL)
    wait_for(lambda: not any(map(is_running, frozen)), "the processes ending")


def _signal(pid, number):
    try:
        os.kill(pid, number)
    except ProcessLookupError:
        return
