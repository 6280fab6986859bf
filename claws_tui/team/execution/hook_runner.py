"""Runs one hook: a command, a request to a URL, or a question to a model."""

import json
import os
import re
import shlex
import threading
from dataclasses import replace
from pathlib import Path

from claws_tui.config import settings
from claws_tui.errors import ClawsError
from claws_tui.polling import wait_until
from claws_tui.shell.hook_answers import NO_REASON, HookResult, json_object, parse_answer
from claws_tui.shell.hooks import Hook
from claws_tui.shell.runner import ExitReason, Job
from claws_tui.state import atomic_io, locations
from claws_tui.state.folder import TeamFolder
from claws_tui.team.core import classification, supervision
from claws_tui.team.execution import commands

MAX_ANSWER_BYTES = 100_000
MAX_VARIABLE_CHARACTERS = 8000
BLOCKING_STATUS = 2


def run(
    team: TeamFolder, name: str, hook: Hook, payload: atomic_io.Json, cwd: Path, cancel: threading.Event | None
) -> HookResult:
    """Returns the hook's verdict. Raises ClawsError if it failed to give one."""
    if hook.kind == "http":
        body = _post(hook, atomic_io.dump(payload), cancel)
        return parse_answer(hook.event, body) if json_object(body) else HookResult()
    stem = locations.make_actor_folder(team, name) / f"hook-{os.urandom(4).hex()}"
    given = stem.with_suffix(".in")
    errors = stem.with_suffix(".err")
    # The user's own hooks run unconfined. A repository's may run code that an agent has edited.
    # Only the sandbox keeps a hook from passing on what is classified.
    is_users = Path(hook.source) in (settings.user_file(), settings.claude_user_file())
    is_confined = hook.kind != "prompt" and (not is_users or classification.is_on(team))
    sandbox_options = commands.SandboxOptions(confined=is_confined)
    try:
        if hook.kind == "prompt":
            question = {"prompt": hook.target, "model": hook.model, "input": payload}
            atomic_io.write_atomic(given, atomic_io.dump(question), durable=False)
            # Only an agent's process may load a model's client, and `claws task complete` is not one.
            argv = supervision.python_command(
                "claws_tui.agent.lifecycle.prompt_hook", str(team.workspace), str(team.path), name
            )
            command = commands.unconfined(team, name, argv, team.workspace, os.environ, hook.timeout)
        else:
            atomic_io.write_atomic(given, atomic_io.dump(payload), durable=False)
            command = commands.prepare(
                team, name, _command_line(team, hook), cwd, hook.timeout, _variables(team, payload), sandbox_options
            )
        finished = Job(commands.hide_output_file(team, name, command), given, errors).wait(cancel)
        commands.propagate_classification(team, name)
        with errors.open("rb") as file:
            said = file.read(MAX_ANSWER_BYTES).decode("utf-8", "replace").strip()
    finally:
        given.unlink(missing_ok=True)
        errors.unlink(missing_ok=True)
    if finished.exit_reason is ExitReason.TIMED_OUT:
        raise _timeout_error(hook)
    has_exited = finished.exit_reason is ExitReason.EXITED
    verdict = parse_answer(hook.event, finished.output)
    if has_exited and finished.code == BLOCKING_STATUS:
        given_reason = None if verdict.block == NO_REASON else verdict.block
        verdict = HookResult(block=given_reason or said or finished.output.strip() or NO_REASON)
    # A JSON answer that objects holds whatever the status.
    elif not finished.ok and not (has_exited and (verdict.block or verdict.permission == "ask")):
        if commands.looks_blocked(team, sandbox_options, said):
            said = f"It runs in the sandbox (see bash.sandbox_write_paths). {said}"
        raise ClawsError(f"failed with {finished.verdict}, and was ignored; the action went ahead. {said}".strip())
    block = verdict.block and classification.for_reader(team, name, command.level, verdict.block)
    context = verdict.context and classification.for_reader(team, name, command.level, verdict.context)
    return replace(verdict, block=block, context=context)


def _command_line(team: TeamFolder, hook: Hook) -> str:
    """Returns the hook's command for the shell. One with `args` is quoted so that the shell changes no word."""
    if hook.args is None:
        return hook.target
    words = (word.replace("${CLAUDE_PROJECT_DIR}", str(team.workspace)) for word in (hook.target, *hook.args))
    return f"exec -- {shlex.join(words)}"


def _timeout_error(hook: Hook) -> ClawsError:
    return ClawsError(f"timed out after {hook.timeout:g} s, and was cut off. Mend it, or raise its timeout.")


def _variables(team: TeamFolder, payload: atomic_io.Json) -> dict[str, str]:
    """Returns the environment variables that hooks written for Claude Code or thClaws look for."""
    event = re.sub(r"(?<!^)(?=[A-Z])", "_", payload["hook_event_name"]).lower()
    variables = {"CLAUDE_PROJECT_DIR": str(team.workspace), "THCLAWS_HOOK_EVENT": event}
    if "tool_name" in payload:
        variables["THCLAWS_TOOL_NAME"] = payload["tool_name"]
        variables["THCLAWS_TOOL_INPUT"] = json.dumps(payload["tool_input"])[:MAX_VARIABLE_CHARACTERS]
    return variables


def _post(hook: Hook, payload: bytes, cancel: threading.Event | None) -> str:
    """Calls an http hook in a thread, since a socket's timeout does not end an answer that trickles in."""
    outcome: list[str | ClawsError] = []

    def work() -> None:
        try:
            outcome.append(_request(hook, payload))
        except ClawsError as error:
            outcome.append(error)

    threading.Thread(target=work, daemon=True).start()
    if not wait_until(lambda: outcome, hook.timeout, cancel):
        raise _timeout_error(hook)
    if isinstance(outcome[0], ClawsError):
        raise outcome[0]
    return outcome[0]


def _request(hook: Hook, payload: bytes) -> str:
    """Sends `payload` to an http hook, and returns the response's body."""
    # Slow to import, and few hooks need them.
    import http.client
    import urllib.request

    try:
        request = urllib.request.Request(hook.target, payload, {"Content-Type": "application/json", **hook.headers})
        with urllib.request.urlopen(request, timeout=hook.timeout) as response:
            return bytes(response.read(MAX_ANSWER_BYTES)).decode("utf-8", "replace")
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise ClawsError(f"failed: {error}") from error
