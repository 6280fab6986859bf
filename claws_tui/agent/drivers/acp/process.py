"""An external agent's process: in a group of its own and on record, so that it ends however its teammate does."""

import asyncio
import contextlib
import os
from pathlib import Path

from claws_tui.config.external_agents import ExternalAgent
from claws_tui.errors import ClawsError, describe
from claws_tui.shell import environment, processes
from claws_tui.state import agents, locations
from claws_tui.state.folder import TeamFolder
from claws_tui.team.execution import commands
from claws_tui.team.execution.ports import port_of
from claws_tui.text import one_line

LINE_BYTES = 16 * 1024 * 1024
KEPT_ERROR_BYTES = 4096


class AgentProcess:
    def __init__(self, process: asyncio.subprocess.Process, record: Path) -> None:
        self.process = process
        self._record = record
        self._errors = b""
        self._draining = asyncio.create_task(self._drain())

    async def _drain(self) -> None:
        while self.process.stderr and (chunk := await self.process.stderr.read(65536)):
            self._errors = (self._errors + chunk)[-KEPT_ERROR_BYTES:]

    async def last_words(self) -> str:
        """Returns the end of the process's standard error."""
        await asyncio.wait([self._draining], timeout=0.5)
        return one_line(" ".join(self._errors.decode(errors="replace").strip().splitlines()[-4:]), 400)

    async def end(self) -> None:
        if self.process.stdin:
            self.process.stdin.close()
        # A moment to save its session, which most agents do when their input ends.
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self.process.wait(), 0.3)
        await asyncio.to_thread(processes.end_group, self.process.pid)
        self._record.unlink(missing_ok=True)
        self._draining.cancel()


async def start(team: TeamFolder, name: str, agent: ExternalAgent) -> AgentProcess:
    """Starts the agent's process with the environment of the user's shell, since its login may be there."""
    program = agent.program.expanded()
    pipe = asyncio.subprocess.PIPE
    # CLAUDECODE marks a shell of Claude Code's, in which Claude Code refuses to start.
    inherited = {key: value for key, value in os.environ.items() if key != "CLAUDECODE"}
    own = environment.agent_variables(team, name) | {"CLAWS_PORT": str(port_of(team, name))}
    folder = agents.working_folder(team, name)
    inherited = commands.checkout_variables(team, folder, inherited)
    try:
        process = await asyncio.create_subprocess_exec(
            program.locate(team.workspace) or program.command,
            *program.args,
            cwd=folder,
            env={**inherited, **program.env, **own, "PWD": str(folder)},
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            limit=LINE_BYTES,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        raise ClawsError(f"{agent.title} could not start: {describe(error)}.") from error
    record = locations.commands_folder(team, name) / str(process.pid)
    processes.record(record, process.pid)
    return AgentProcess(process, record)
