"""The agent loop: ask, run the tools, ask again."""

import time
from collections.abc import Awaitable, Callable

from claws_tui.agent.core import mail_intake, session_hooks, system_prompt, tool_runner
from claws_tui.agent.core.context import AgentContext
from claws_tui.agent.core.driver import OtherDriverError, TurnResult
from claws_tui.agent.drivers.native import compaction, turn_limits, web_search
from claws_tui.agent.drivers.native.cache_keeper import CacheKeeper
from claws_tui.agent.drivers.native.fallback import Fallback
from claws_tui.agent.drivers.native.retry import RetryingClient
from claws_tui.agent.mcp_client.toolset import McpTools
from claws_tui.config.models import is_external
from claws_tui.config.names import Role
from claws_tui.errors import ClawsError
from claws_tui.models.adapter import ModelRequest
from claws_tui.models.client import ModelClient
from claws_tui.models.errors import ModelError, Recovery
from claws_tui.state import agents, serialization, subagent_runs
from claws_tui.state.control_messages import TurnEnd
from claws_tui.state.transcript_entries import (
    AssistantEntry,
    EpochEntry,
)
from claws_tui.team.core.settings import allowed_model, model_for, settings_for
from claws_tui.tools import registry
from claws_tui.tools.base import Tool

MAX_REPAIRS = 4


class ModelLoop:
    """The `Driver` that calls a model and runs our own tools."""

    def __init__(self, context: AgentContext) -> None:
        self._context = context
        is_subagent = context.role is Role.SUBAGENT
        header = subagent_runs.run_file(context.team, context.name).get().path if is_subagent else context.name
        self._mcp = McpTools(context)
        self._client = ModelClient(context.team, header, context.definition)
        self._client.connect_early(model_for(context.team, context.name))
        self._fallback = Fallback(context)
        self._retrying = RetryingClient(context, self._client, can_fall_back=self._can_fall_back)
        self._cache_keeper = CacheKeeper(context, self._client)
        # The last system prompt, tools and window that were found to leave room.
        self._last_fit: object = None

    def _tools(self) -> dict[str, Tool]:
        context = self._context
        extra = [*web_search.tools(context, self._fallback.model_in_place_of(self._own_model())), *self._mcp.tools()]
        tools = registry.tools_for(context.team, context.name, context.definition, extra)
        return {tool.name: tool for tool in tools}

    def tool_names(self) -> list[str]:
        return list(self._tools())

    async def close(self) -> None:
        self._cache_keeper.stop()
        await self._mcp.close()
        await self._client.close()

    async def take_turn(self) -> TurnResult:
        context = self._context
        conversation = self._context.conversation
        self._fallback.start_turn()
        await self._mcp.refresh()
        try:
            while True:
                if conversation.open_calls:
                    await self._run_calls()
                if result := turn_limits.turn_result(context):
                    return result
                turn_limits.advise(context)
                await self._with_repairs(self._reply)
        except ModelError as failure:
            # What is known of the server may be out of date once the user has put the fault right.
            await self._client.close()
            cause = agents.FailureCause.MODEL if failure.blames_model else agents.FailureCause.OTHER
            return TurnResult(TurnEnd.FAILED, str(failure), cause=cause)

    async def _run_calls(self) -> None:
        started = time.monotonic()
        try:
            await tool_runner.run_open_calls(self._context, self._tools())
        finally:
            self._context.tool_seconds += time.monotonic() - started

    def _own_model(self) -> str:
        team = self._context.team
        return settings_for(team).model_id(model_for(team, self._context.name))

    def _model(self) -> str:
        """Returns the model for the next request."""
        own = self._own_model()
        if is_external(own):
            raise OtherDriverError
        try:
            return allowed_model(settings_for(self._context.team), self._fallback.model_in_place_of(own))
        except ClawsError as error:
            raise ModelError(Recovery.NONE, str(error)) from error

    def _can_fall_back(self) -> bool:
        return self._fallback.is_available(self._own_model())

    def _request(self, *, new_epoch: bool = False, drop_images: bool = False) -> ModelRequest:
        """Returns the next request, after starting a new epoch if the prefix has changed."""
        context = self._context
        conversation = self._context.conversation
        tools = self._tools()
        settings = settings_for(context.team)
        profile = agents.profile_file(context.team, context.name).get()
        model = self._model()
        definitions = [tool.definition() for tool in tools.values()]
        cwd = profile.cwd or None
        # The system prompt names absolute paths, which change when the workspace is moved.
        workspace = str(context.team.workspace)
        epoch = conversation.epoch
        in_force = (epoch.model, epoch.tools, epoch.cwd, epoch.workspace) if epoch else None
        is_current = in_force == (model, definitions, cwd, workspace)
        if epoch and conversation.inherited_messages is not None:
            # The lead's prefix serves while it names every tool of this agent's. Calls are still held to its own.
            has_tools = all(definition in epoch.tools for definition in definitions)
            is_current = has_tools and (epoch.model, epoch.workspace) == (model, workspace)
        if new_epoch or not is_current:
            system = system_prompt.system_prompt(context, list(tools))
            entry = EpochEntry(model, definitions, cwd, workspace, str(system), drop_images, len(system.shared))
            conversation.record(entry)
            context.status.note(tools=tuple(tools))
        epoch = conversation.epoch
        assert epoch is not None
        thinking = profile.thinking or settings.effort
        return ModelRequest(
            epoch.model,
            epoch.system,
            epoch.tools,
            list(conversation.messages),
            settings.max_tokens,
            thinking,
            epoch.shared_length,
            conversation.inherited_messages or 0,
        )

    def _request_that_fits(self, window: int) -> ModelRequest:
        """Returns the next request, or fails if the prompt and the tools would leave no room in the window."""
        request = self._request()
        if self._last_fit != (request.system, request.tools, window):
            compaction.refuse_if_no_room(request, window, settings_for(self._context.team).provider_of(request.model))
            self._last_fit = (request.system, request.tools, window)
        return request

    def _request_with_new_messages(self, window: int) -> ModelRequest:
        mail_intake.take_mail(self._context)
        mail_intake.report_changes(self._context)
        return self._request_that_fits(window)

    async def _window(self) -> int:
        """Returns the model's context window."""
        model = self._model()
        window = (await self._client.capabilities(model)).context_window
        self._context.status.note(context_window=window)
        epoch = self._context.conversation.epoch
        if epoch is None or epoch.model != model:
            # This starts an epoch, and with it a count of the context that compacting can go by.
            self._request()
        return window

    async def _reply(self) -> None:
        context = self._context
        conversation = self._context.conversation
        window = await self._window()
        self._cache_keeper.stop()
        if context.compact_requested or compaction.is_due(conversation, window, settings_for(context.team)):
            await self._compact()
        request, reply, usage = await self._retrying.ask(lambda: self._request_with_new_messages(window))
        if context.role is Role.LEAD and not reply.refusal:
            self._cache_keeper.start(request, time.time() - usage.model_seconds, usage)
        conversation.record(
            AssistantEntry(
                content=[] if reply.refusal else reply.content(),
                refusal=reply.refusal,
                stop_reason=reply.stop_reason,
                broken=reply.broken,
                usage=serialization.encode(usage),
                context_tokens=usage.total_tokens,
            )
        )

    async def _with_repairs(self, step: Callable[[], Awaitable[None]]) -> None:
        """Runs `step` until it works, or fails in a way that has no repair left."""
        tried: list[Recovery] = []
        failure: ModelError | None = None
        while True:
            try:
                if failure:
                    await self._repair(failure)
                return await step()
            except ModelError as error:
                if self._changes_model(error) or self._leaves_out_tool(error):
                    failure = None
                    continue
                # Only compacting again can do more than it did the first time.
                is_repeat = error.recovery in tried and error.recovery is not Recovery.COMPACT
                if error is failure or is_repeat or len(tried) == MAX_REPAIRS:
                    raise
                tried.append(error.recovery)
                failure = error

    def _changes_model(self, failure: ModelError) -> bool:
        """Goes over to the fallback in an outage, or back from one that fails too. Returns whether it did."""
        own = self._own_model()
        if self._fallback.model_in_place_of(own) != own:
            if failure.recovery not in (Recovery.FALL_BACK, Recovery.OTHER_MODEL, Recovery.NONE):
                return False
            self._fallback.give_up(own, failure)
            return True
        if failure.recovery is Recovery.FALL_BACK:
            self._fallback.take_over(own, failure)
        return failure.recovery is Recovery.FALL_BACK

    def _leaves_out_tool(self, failure: ModelError) -> bool:
        """Leaves out an MCP tool that the API refuses. Returns whether it did."""
        epoch = self._context.conversation.epoch
        if failure.recovery is not Recovery.DROP_TOOL or not epoch or failure.tool_index >= len(epoch.tools):
            return False
        name = epoch.tools[failure.tool_index]["name"]
        if not self._mcp.leave_out(name, str(failure)):
            raise ModelError(Recovery.NONE, f"{failure} That tool is {name}.") from failure
        self._request(new_epoch=True)
        return True

    async def _repair(self, failure: ModelError) -> None:
        """Applies the error's recovery, so that the request can be sent again. Raises the error if it has none."""
        context = self._context
        run = subagent_runs.run_file(context.team, context.name).get() if context.role is Role.SUBAGENT else None
        if failure.recovery in (Recovery.COMPACT, Recovery.REWRITE):
            if failure.recovery is Recovery.REWRITE:
                context.log.problem(f"{failure} The conversation is replaced with a summary, which has no such part.")
            window = await self._window()
            await session_hooks.before_compact(context, is_manual=False)
            await compaction.compact(context, self._retrying, self._request_that_fits(window), window, fits=False)
        elif failure.recovery in (Recovery.DROP_THINKING, Recovery.DROP_IMAGES):
            self._request(new_epoch=True, drop_images=failure.recovery is Recovery.DROP_IMAGES)
            if failure.recovery is Recovery.DROP_IMAGES:
                context.tell(f"The images were taken out of this conversation. {failure}")
        elif failure.recovery is Recovery.OTHER_MODEL and run and run.fallback_model:
            warning = f"The model '{self._model()}' is not known. Using {run.fallback_model}."
            agents.profile_file(context.team, context.name).update(model=run.fallback_model)
            subagent_runs.run_file(context.team, context.name).update(warning=warning, fallback_model=None)
            context.log.problem(warning)
        else:
            raise failure

    async def compact(self) -> None:
        await self._with_repairs(self._compact)

    async def _compact(self) -> None:
        context = self._context
        await session_hooks.before_compact(context, is_manual=context.compact_requested)
        context.compact_requested = False
        self._cache_keeper.stop()
        window = await self._window()
        fits = context.conversation.context_tokens < window * 0.95
        await compaction.compact(context, self._retrying, self._request_that_fits(window), window, fits=fits)
