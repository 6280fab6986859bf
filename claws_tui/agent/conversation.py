"""An agent's conversation: its transcript, folded into the next request and the state of its turn.

A live agent and one that restarts go through the same `_apply`, so they cannot come to differ.
"""

import json
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from claws_tui.config.names import LEAD, USER
from claws_tui.errors import is_disk_full
from claws_tui.state import files, transcript
from claws_tui.state.files import Json
from claws_tui.state.folder import TeamFolder
from claws_tui.state.protocol import TurnEnd

CHARACTERS_A_TOKEN = 3
IMAGE_TOKENS = 1600
_TALK = ("SendMessage", "CheckInbox", "TeamStatus", "TeamTaskList")


@dataclass
class Turn:
    id: str = ""
    rounds: int = 0
    # Those whose news started or joined the turn.
    senders: set[str] = field(default_factory=set)
    # It has a task, a first prompt or work left from its last turn, so that the lead is waiting on the outcome.
    assigned: bool = False
    nudge_only: bool = False
    sent: dict[str, str] = field(default_factory=dict)
    # Those it has written to with no work since. An earlier message was neither its report nor a reason to wait.
    last_sent: set[str] = field(default_factory=set)
    completed: dict[str, str] = field(default_factory=dict)
    last_text: str = ""
    last_result: str = ""
    reminders: int = 0
    cut_offs: int = 0
    yielded: bool = False
    # Set once the agent is found going round in circles.
    loop: str | None = None
    # How often each call has failed since any last succeeded.
    failing: Counter[str] = field(default_factory=Counter)
    end: TurnEnd | None = None
    detail: str | None = None
    flagged: bool = False

    @property
    def is_for_lead(self) -> bool:
        return self.assigned or LEAD in self.senders

    @property
    def leaves_lead_waiting(self) -> bool:
        """It was cut short, or ended to wait for someone else, before the lead had its answer."""
        unfinished = self.end is not TurnEnd.AVAILABLE or bool(self.last_sent)
        return self.is_for_lead and unfinished and not self.completed and LEAD not in self.last_sent


def estimate_tokens(content: object) -> int:
    if isinstance(content, dict):
        return IMAGE_TOKENS if content.get("type") == "image" else sum(map(estimate_tokens, content.values()))
    if isinstance(content, list):
        return sum(map(estimate_tokens, content))
    return len(str(content).encode(errors="replace")) // CHARACTERS_A_TOKEN + 1


class Conversation:
    def __init__(self, team: TeamFolder, name: str, on_full_disk: Callable[[], None] = lambda: None) -> None:
        self._path = team.agent(name) / "transcript.jsonl"
        self._on_full_disk = on_full_disk
        self._lock = threading.Lock()
        # The fixed prefix: `system`, `tools`, `model`, `cwd`. None when the next request must start a new one.
        self.epoch: Json | None = None
        self.messages: list[Json] = []
        self.stop_reason: str | None = None
        self.context_tokens = 0
        self.turn = Turn(end=TurnEnd.AVAILABLE)
        self.open_calls: dict[str, Json] = {}
        self.started: set[str] = set()
        self.broken: dict[str, str] = {}
        self.mail_ids: set[str] = set()
        self.claim: str | None = None
        self.seen: dict[str, str] = {}
        # The changing facts that the model was last told, such as the roster.
        self.shown: Json = {}
        self.exchanges: Counter[str] = Counter()
        self._owed: set[str] = set()
        # Whatever the agent's driver keeps for itself, such as an outside agent's session id.
        self.driver_state: Json = {}
        for entry in files.read_lines(self._path):
            self._apply(entry)

    @property
    def in_turn(self) -> bool:
        return self.turn.end is None

    @property
    def halted(self) -> TurnEnd | None:
        """How the last turn ended, if only new mail or a resume may start the next."""
        return None if self.turn.end is TurnEnd.AVAILABLE else self.turn.end

    def exchanges_with(self, name: str) -> int:
        """How many times in a row it has answered `name`, or with `*` any one agent, with no other work between."""
        return max(self.exchanges.values(), default=0) if name == "*" else self.exchanges[name]

    def record(self, kind: str, **fields: object) -> None:
        """On a full disk this waits, holding the entry: a reply or a tool's result cannot be had again."""
        line = transcript.line(kind, **{key: value for key, value in fields.items() if value})
        with self._lock:
            while True:
                try:
                    files.append_lines(self._path, line, durable=True)
                    break
                except OSError as error:
                    if not is_disk_full(error):
                        raise
                    self._on_full_disk()
                    time.sleep(0.5)
            self._apply(json.loads(line))

    def _apply(self, entry: Json) -> None:
        self.mail_ids.update(entry.get("mail", ()))
        if handler := getattr(self, f"_on_{entry.get('type')}", None):
            handler(entry)

    def _add(self, role: str, content: list[Json]) -> None:
        if content and self.messages and self.messages[-1]["role"] == role:
            self.messages[-1] = {"role": role, "content": self.messages[-1]["content"] + content}
        elif content:
            self.messages.append({"role": role, "content": content})
        self.context_tokens += estimate_tokens(content)

    def _close_calls(self, why: str) -> None:
        """Only a fork or a lost line leaves a call open when the conversation moves on."""
        for call_id in list(self.open_calls):
            self._on_tool_result({"id": call_id, "content": why, "is_error": True})

    def _note(self, facts: Json) -> None:
        senders = set(facts.get("senders", ()))
        self.turn.senders |= senders
        self._owed |= senders
        self.claim = facts.get("claim", self.claim)
        self.turn.assigned |= "claim" in facts
        if USER in senders or "claim" in facts:
            self.exchanges.clear()

    def _on_epoch(self, entry: Json) -> None:
        self._close_calls("The result of this call was lost.")
        dropped = ("thinking", "redacted_thinking", *(["image"] if entry.get("drop_images") else []))
        earlier, self.messages, self.epoch = self.messages, [], entry
        self.context_tokens = estimate_tokens([entry.get("system"), entry.get("tools")])
        for message in earlier:
            self._add(message["role"], _without(message["content"], dropped))

    def _on_reset(self, entry: Json) -> None:
        self.epoch, self.messages, self.context_tokens, self.stop_reason = None, [], 0, None
        self.open_calls, self.shown, self.driver_state = {}, {}, {}
        self._add("user", entry.get("content", []))
        if entry.get("cleared"):
            self.turn, self.seen = Turn(end=TurnEnd.AVAILABLE), {}

    def _on_fork(self, entry: Json) -> None:
        self._close_calls("This call was your parent's; the conversation was copied for you here.")
        self.epoch, self.turn, self.claim, self.shown, self.driver_state = (
            None,
            Turn(end=TurnEnd.AVAILABLE),
            None,
            {},
            {},
        )

    def _on_user(self, entry: Json) -> None:
        self._close_calls("The result of this call was lost.")
        if entry.get("wakes"):
            if not self.in_turn:
                first_prompt = not self.turn.id and USER in entry.get("senders", ())
                assigned = first_prompt or self.turn.leaves_lead_waiting
                self.turn = Turn(id=str(entry["at"]), assigned=assigned, nudge_only=True)
            self.stop_reason, self.turn.yielded = None, False
            self.turn.nudge_only &= bool(entry.get("nudge"))
            self.turn.reminders += bool(entry.get("reminder"))
            self._note(entry)
        self.shown |= entry.get("shown", {})
        self._add("user", entry.get("content", []))

    def _on_assistant(self, entry: Json) -> None:
        self._close_calls("The result of this call was lost.")
        content = entry.get("content", [])
        self._add("assistant", content)
        self.open_calls = {block["id"]: block for block in content if block["type"] == "tool_use"}
        self.started, self.broken, self.stop_reason = set(), entry.get("broken", {}), entry.get("stop_reason")
        self.context_tokens = entry.get("context_tokens", self.context_tokens)
        self.turn.rounds += 1
        if any(call["name"] not in _TALK for call in self.open_calls.values()):
            self.turn.last_sent.clear()
        self.turn.cut_offs = self.turn.cut_offs + 1 if self.stop_reason == "max_tokens" else 0
        self.turn.last_text = transcript.text_of(content) or self.turn.last_text

    def _on_tool_started(self, entry: Json) -> None:
        self.started.add(entry["id"])

    def _on_tool_result(self, entry: Json) -> None:
        if (call := self.open_calls.pop(entry["id"], None)) is None:
            return
        content, failed = entry.get("content") or "(no output)", bool(entry.get("is_error"))
        block = {"type": "tool_result", "tool_use_id": entry["id"], "content": content}
        self._add("user", [block | {"is_error": True} if failed else block])
        self.stop_reason, self.turn.last_result = None, transcript.text_of(content)
        if failed:
            self.turn.failing[f"{call['name']} {json.dumps(call['input'], sort_keys=True)}"] += 1
        else:
            self.turn.failing.clear()
        if call["name"] not in _TALK:
            self.exchanges.clear()
            self.turn.nudge_only = False
        self._on_facts(entry)

    def _on_facts(self, entry: Json) -> None:
        facts = entry.get("facts", {})
        self._note(facts)
        self.seen |= facts.get("seen", {})
        self.turn.sent |= facts.get("sent", {})
        self.turn.last_sent.update(facts.get("sent", ()))
        self.turn.completed |= facts.get("completed", {})
        self.turn.yielded |= facts.get("yielded", False)
        self.turn.loop = facts.get("loop", self.turn.loop)
        answered = self._owed & set(facts.get("sent", ()))
        self.exchanges.update(answered)
        self._owed -= answered

    def _on_driver(self, entry: Json) -> None:
        self.driver_state |= entry.get("state", {})

    def _on_turn_end(self, entry: Json) -> None:
        self.turn.end, self.turn.detail = TurnEnd(entry["reason"]), entry.get("detail")
        self.turn.flagged = bool(entry.get("flagged"))


def _without(content: list[Json], kinds: tuple[str, ...]) -> list[Json]:
    kept = [block for block in content if block["type"] not in kinds]
    return [
        block | {"content": _without(block["content"], kinds)} if isinstance(block.get("content"), list) else block
        for block in kept
    ]
