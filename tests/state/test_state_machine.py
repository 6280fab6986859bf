"""The queue and the mailbox against a model that is simple enough to be plainly right."""

import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from claws_tui.config.team_files import MemberSpec, TeamSpec
from claws_tui.errors import ClawsError
from claws_tui.state import agents, control_messages, inbox, task_index
from claws_tui.state.folder import team_in
from claws_tui.state.tasks import all_tasks
from claws_tui.team.core import mail
from claws_tui.team.lifecycle import creation
from claws_tui.team.tasks import claiming, task_queue
from claws_tui.team.workflows import completion

pytestmark = pytest.mark.slow

LEAD_AND_TEAMMATES = ["ann", "ben"]
members = st.sampled_from(LEAD_AND_TEAMMATES)
ids = st.integers(1, 5).map(str)


class Team(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.team = team_in(Path(tempfile.mkdtemp()))
        creation.create_team(self.team, "user", TeamSpec("model", tuple(map(MemberSpec, LEAD_AND_TEAMMATES))))
        for name in LEAD_AND_TEAMMATES:
            agents.activity_file(self.team, name).update(tools=("Write",))
        self.tasks, self.issued = {}, 0
        self.unread, self.read, self.once = (
            {name: [] for name in LEAD_AND_TEAMMATES},
            {name: [] for name in LEAD_AND_TEAMMATES},
            set(),
        )

    def teardown(self):
        shutil.rmtree(self.team.workspace)

    def attempt(self, allowed, action):
        if allowed:
            action()
        else:
            with pytest.raises(ClawsError):
                action()
        return allowed

    def blocked(self, task_id):
        return any(
            self.tasks[each]["status"] != "completed" for each in self.tasks[task_id]["after"] if each in self.tasks
        )

    def reaches(self, start, goal):
        return start == goal or any(self.reaches(each, goal) for each in self.tasks.get(start, {}).get("after", ()))

    def claimable(self, name, task_id):
        task = self.tasks.get(task_id)
        busy = any(each["status"] == "in_progress" and each["owner"] == name for each in self.tasks.values())
        return (
            bool(task)
            and task["status"] == "pending"
            and task["owner"] in (None, name)
            and not self.blocked(task_id)
            and not busy
        )

    @rule(
        owner=st.sampled_from([None, None, *LEAD_AND_TEAMMATES, "nobody"]), after=st.lists(ids, max_size=2, unique=True)
    )
    def add(self, owner, after):
        allowed = owner != "nobody" and all(each in self.tasks for each in after)
        if self.attempt(allowed, lambda: task_queue.create(self.team, "user", "s", owner=owner, blocked_by=after)):
            self.issued += 1
            self.tasks[str(self.issued)] = {"status": "pending", "owner": owner, "after": after}

    @rule(name=members, task_id=ids)
    def claim(self, name, task_id):
        again = task_id in self.tasks and (self.tasks[task_id]["status"], self.tasks[task_id]["owner"]) == (
            "in_progress",
            name,
        )
        if self.attempt(again or self.claimable(name, task_id), lambda: claiming.claim(self.team, name, task_id)):
            self.tasks[task_id] |= {"status": "in_progress", "owner": name}

    @rule(name=members)
    def claim_next(self, name):
        expected = min((each for each in self.tasks if self.claimable(name, each)), key=int, default=None)
        assert getattr(claiming.claim_next(self.team, name), "id", None) == expected
        if expected:
            self.tasks[expected] |= {"status": "in_progress", "owner": name}

    @rule(name=st.sampled_from([*LEAD_AND_TEAMMATES, "user"]), task_id=ids)
    def complete(self, name, task_id):
        task = self.tasks.get(task_id)
        is_open = bool(task) and task["status"] != "completed" and not self.blocked(task_id)
        allowed = is_open and (name == "user" or (task["status"], task["owner"]) == ("in_progress", name))
        if self.attempt(allowed, lambda: completion.complete(self.team, name, task_id)):
            task["status"] = "completed"

    @rule(task_id=ids, owner=st.none() | members)
    def release_or_reassign(self, task_id, owner):
        allowed = task_id in self.tasks and self.tasks[task_id]["status"] != "completed"
        if self.attempt(allowed, lambda: task_queue.update(self.team, "user", task_id, owner=owner, release=True)):
            self.tasks[task_id] |= {"status": "pending", "owner": owner}

    @rule(task_id=ids, after=st.lists(ids, max_size=2, unique=True))
    def rewire(self, task_id, after):
        allowed = task_id in self.tasks and all(
            each in self.tasks and not self.reaches(each, task_id) for each in after
        )
        if self.attempt(allowed, lambda: task_queue.update(self.team, "user", task_id, blocked_by=after)):
            self.tasks[task_id]["after"] = after

    @rule(task_id=ids)
    def delete(self, task_id):
        waited_on = any(task_id in each["after"] and each["status"] != "completed" for each in self.tasks.values())
        if self.attempt(task_id in self.tasks and not waited_on, lambda: task_queue.delete(self.team, "user", task_id)):
            del self.tasks[task_id]

    @rule(name=st.sampled_from(["queue.json", "tasks/_hwm"]))
    def empty_a_file(self, name):
        (self.team.path / name).write_text("")

    @rule(to=st.sampled_from([*LEAD_AND_TEAMMATES, "*"]), text=st.text(min_size=1).filter(str.strip))
    def send(self, to, text):
        mail.send(self.team, "lead", to, f"m{text}")
        for name in LEAD_AND_TEAMMATES if to == "*" else [to]:
            self.unread[name].append(f"m{text}")

    @rule(to=members, key=st.sampled_from("xy"))
    def notify_once(self, to, key):
        mail.notify(self.team, to, f"m{key}", once=key)
        self.unread[to] += [] if (to, key) in self.once else [f"m{key}"]
        self.once.add((to, key))

    @rule(name=members, number=st.integers(1, 3))
    def take_mail(self, name, number):
        inbox.mark_read(self.team, name, [each.id for each in self.letters(inbox.unread(self.team, name))[:number]])
        self.read[name] += self.unread[name][:number]
        del self.unread[name][:number]

    def letters(self, messages):
        return [each for each in messages if each.text.startswith("m") and control_messages.parse(each) is None]

    @invariant()
    def the_files_agree(self):
        stored = {
            t.id: {"status": t.status, "owner": t.owner, "after": list(t.blocked_by)} for t in all_tasks(self.team)
        }
        assert stored == self.tasks
        board = task_index.read(self.team)
        assert set(board.ready) == {
            each for each, t in self.tasks.items() if t["status"] == "pending" and not self.blocked(each)
        }
        assert board.completed == sum(task["status"] == "completed" for task in self.tasks.values())
        for name in LEAD_AND_TEAMMATES:
            letters = self.letters(inbox.history(self.team, name))
            assert [each.text for each in letters if each.read] == self.read[name]
            assert [each.text for each in letters if not each.read] == self.unread[name]


TestTeam = Team.TestCase
TestTeam.settings = settings(
    max_examples=30,
    stateful_step_count=50,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
