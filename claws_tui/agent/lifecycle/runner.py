"""An agent's life: wait, take a turn, tell the lead, wait again. Control messages are answered at any moment."""

import asyncio
import functools
import time
from collections.abc import Coroutine
from typing import Any

from claws_tui import diagnostics
from claws_tui.agent.core import mail_intake, tool_runner
from claws_tui.agent.core.context import Session
from claws_tui.agent.core.driver import Driver, Ending
from claws_tui.agent.lifecycle import next_work, shutdown, turn_end
from claws_tui.agent.lifecycle.change_poller import Lookout
from claws_tui.agent.lifecycle.set_up import WorktreeKeeper, try_baseline
from claws_tui.config.names import LEAD, Role, shown_name
from claws_tui.errors import ClawsError, explain, is_disk_full
from claws_tui.state import agents, control_messages, doorbell, task_index
from claws_tui.state.agents import HEARTBEAT_SECONDS, AgentState, Wanted
from claws_tui.state.control_messages import Kind, TurnEnd
from claws_tui.state.doorbell import Doorbell
from claws_tui.state.roster import info_file
from claws_tui.team.access import plan_approval
from claws_tui.team.core import supervision


class Life:
    def __init__(self, session: Session, driver: Driver, bell: Doorbell) -> None:
        self._session = session
        self._driver = driver
        self._bell = bell
        self._worktree = WorktreeKeeper(session)
        self._leaving = False
        # What is under way and can be cut short, and who has asked for that.
        self._busy: asyncio.Task[Any] | None = None
        self._interrupter: str | None = None
        self._steered: set[str] = set()

    def leave(self) -> None:
        """Makes `run` return. A turn that is under way stays open in the transcript, to go on at the next start."""
        self._leaving = True
        self._cut_short()
        self._session.ring()

    async def run(self) -> None:
        session = self._session
        loop = asyncio.get_running_loop()
        session.presence.note(
            tools=tuple(self._driver.tool_names()), context_tokens=session.conversation.context_tokens
        )
        loop.add_reader(self._bell, self._on_ring)
        heartbeat = asyncio.create_task(self._keep_beating())
        baseline = asyncio.create_task(try_baseline(session))
        try:
            self._apply_control_messages()
            await self._interruptibly(self._worktree.set_up())
            while not self._leaving:
                try:
                    await self._step()
                except OSError as error:
                    if not is_disk_full(error):
                        raise
                    session.presence.show(AgentState.WAITING, "the disk is full", needs_user=True)
                    await session.wait_for_ring(1)
        finally:
            heartbeat.cancel()
            baseline.cancel()
            await asyncio.wait([baseline])
            loop.remove_reader(self._bell)
            await self._driver.close()

    async def _step(self) -> None:
        session = self._session
        session.rung.clear()
        if paused := info_file(session.team).get().paused:
            session.presence.show(AgentState.PAUSED, paused)
            self._leaving |= agents.wish_file(session.team, session.name).get().wanted is Wanted.STOPPED
        elif await next_work.find_work(session):
            await self._take_turn()
            return
        elif session.compact_requested:
            await self._compact()
            return
        elif session.role is Role.SUBAGENT:
            self._leaving |= shutdown.wind_up_run(session)
            return
        else:
            self._leaving |= shutdown.is_dismissed(session)
            self._show_idle()
        if not self._leaving:
            await session.wait_for_ring()

    def _show_idle(self) -> None:
        """Shows why the agent is not working."""
        session = self._session
        turn = session.conversation.turn
        halted = session.conversation.halted
        was = session.presence.activity.state
        show = functools.partial(
            session.presence.show, halted=halted, context_tokens=session.conversation.context_tokens
        )
        if halted is TurnEnd.FAILED:
            show(AgentState.FAILED, turn.detail, needs_user=True)
        elif halted is TurnEnd.BLOCKED:
            show(AgentState.IDLE, f"blocked: {turn.detail}", needs_user=turn.flagged or session.name == LEAD)
        elif turn.yielded and not halted:
            show(AgentState.WAITING, "for its sub-agents")
        elif not halted and plan_approval.is_in_review(session.team, session.name):
            show(AgentState.IDLE, "its plan waits for the lead")
        elif not halted and agents.wish_file(session.team, session.name).get().draining and session.name != LEAD:
            show(AgentState.IDLE, "asked to stop; it claims no tasks until a resume")
        else:
            show(AgentState.IDLE, halted)
        # The supervisor tells the user once everyone is at rest, which cannot be while a task is in progress.
        if was is AgentState.WORKING and (session.name == LEAD or not task_index.read(session.team).claimed):
            doorbell.ring(doorbell.supervisor_bell(session.team))

    async def _take_turn(self) -> None:
        session, conversation = self._session, self._session.conversation
        with agents.wish_file(session.team, session.name).lock():
            if agents.wish_file(session.team, session.name).get().wanted is Wanted.ASLEEP:
                agents.wish_file(session.team, session.name).update(wanted=Wanted.RUNNING, reason=None, launched=True)
        try:
            ending = await self._interruptibly(self._drive())
        except Exception as error:
            if is_disk_full(error):
                raise
            ending = Ending(TurnEnd.FAILED, explain(error))
        if ending is None and self._leaving:
            return
        tool_runner.close_open_calls(session)
        if ending is None and self._interrupter:
            session.tell(f"{shown_name(self._interrupter)} interrupted your turn here.")
            ending = Ending(TurnEnd.INTERRUPTED, f"Interrupted by {shown_name(self._interrupter)}.")
        if ending:
            turn_end.conclude(session, ending)
            if not conversation.turn.nudge_only:
                session.presence.note(worked_at=time.time())
        else:
            # It was steered: the turn goes on, with the new message.
            mail_intake.take_mail(session)

    async def _drive(self) -> Ending:
        await self._worktree.before_turn()
        while True:
            ending = await self._driver.take_turn()
            final = await self._session.in_thread(functools.partial(turn_end.reconsider, self._session, ending))
            if final is not None:
                return final

    async def _compact(self) -> None:
        self._session.working("compacting")
        try:
            await self._interruptibly(self._driver.compact())
        except Exception as error:
            self._session.log.problem(f"Could not compact: {explain(error)}")
        self._session.compact_requested = False

    async def _interruptibly(self, action: Coroutine[Any, Any, Any]) -> Any:
        """Returns the result of `action`, or None if it was cut short."""
        self._interrupter = None
        self._busy = busy = asyncio.create_task(action)
        if self._leaving:
            busy.cancel()
        await asyncio.wait([busy])
        self._busy = None
        return None if busy.cancelled() else busy.result()

    def _cut_short(self) -> None:
        if self._busy and not self._busy.cancelling():
            self._busy.cancel()

    def _on_ring(self) -> None:
        self._bell.drain()
        self._session.ring()
        self._apply_control_messages()

    def _apply_control_messages(self) -> None:
        session = self._session
        if self._leaving:
            return
        # On a full disk the request stays in the inbox, and is met at a later beat.
        with diagnostics.log_and_continue("act on a control message", OSError):
            for message in mail_intake.unread(session):
                kind = control_messages.kind_of(message)
                if kind is Kind.SHUTDOWN_REQUEST and shutdown.answer_shutdown(session, message):
                    self.leave()
                    return
                if kind in (Kind.ABORT_TURN, Kind.CLEAR) and self._busy:
                    self._interrupter = message.sender
                    self._cut_short()
                elif kind is Kind.ABORT_TURN and session.conversation.in_turn:
                    # The turn is just starting, or is held by a pause: end it before it does anything.
                    tool_runner.close_open_calls(session)
                    turn_end.conclude(
                        session, Ending(TurnEnd.INTERRUPTED, f"Interrupted by {shown_name(message.sender)}.")
                    )
                session.compact_requested |= kind is Kind.COMPACT
                if kind in (Kind.ABORT_TURN, Kind.COMPACT):
                    mail_intake.consume(session, message)
                elif kind is Kind.STEER and message.id not in self._steered:
                    self._steered.add(message.id)
                    self._cut_short()

    async def _keep_beating(self) -> None:
        """Beats until cancelled. A failed beat is reported and the next is tried, or the agent would seem hung."""
        lookout = Lookout(self._session.team, self._session.name)
        last_failure = None
        while True:
            await asyncio.sleep(HEARTBEAT_SECONDS)
            try:
                await self._beat(lookout)
            except Exception as error:
                if repr(error) != last_failure:
                    diagnostics.log_failure("beat", error)
                    self._session.log.problem(f"The heartbeat failed, and will be tried again. {explain(error)}")
                last_failure = repr(error)

    async def _beat(self, lookout: Lookout) -> None:
        """Shows that the agent is alive, looks for changes that rang no bell, and replaces a lost supervisor."""
        session = self._session
        if not agents.life_lock(session.team, session.name).exists():
            # The team's folder was removed, so nothing could reach or stop the agent any more.
            self.leave()
            return
        session.presence.beat()
        if lookout.sees_change() or session.presence.activity.state is not AgentState.IDLE:
            self._on_ring()
        if not supervision.has_supervisor(session.team):
            with diagnostics.log_and_continue("start the supervisor", ClawsError, OSError):
                await asyncio.to_thread(supervision.ensure_supervisor, session.team)
