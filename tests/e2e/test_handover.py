"""The task of a teammate whose provider has failed."""

from claws_tui.state import agents, task_index
from claws_tui.state.control_messages import Kind
from claws_tui.team.core import mail, supervision
from claws_tui.team.tasks import claiming, handover, task_queue
from tests.harness import ApiError, use, wait_for

REFUSED = ApiError(401, "authentication_error", "invalid key")


def task(claws):
    return claws.json("task", "list")[0]


def start_and_fail(claws, model):
    model.script("alice", use("Write", file_path="half.txt", content="half"), REFUSED)
    claws("create", "shop", "--member", "alice", "--member", "bob")
    claws("task", "add", "Write it")
    claws("spawn", "alice", "--isolation", "worktree")
    claws.wait_state("alice", "failed")
    assert (task(claws)["status"], task(claws)["owner"]) == ("pending", None)


def test_another_teammate_takes_it_and_is_told_where_the_work_is(claws, model):
    start_and_fail(claws, model)
    model.heard("lead", "Task #1 is back in the queue")
    model.script("bob", use("TeamTaskComplete", task_id="1", end_turn=True))
    claws("spawn", "bob", "--isolation", "worktree")
    model.heard("bob", f"uncommitted in {claws.team.worktree('alice')}")
    wait_for(lambda: task(claws)["status"] == "completed")

    claws("resume")
    assert "yours again.\n" not in model.heard("alice", "went back to the queue").new_text
    assert (claws.team.worktree("alice") / "half.txt").read_text() == "half"


def test_after_everyone_has_failed_a_resume_returns_it_to_the_one_who_began(claws, model):
    start_and_fail(claws, model)
    model.script("bob", REFUSED)
    claws("spawn", "bob", "--isolation", "worktree")
    claws.wait_state("bob", "failed")

    model.script("alice", use("TeamTaskComplete", task_id="1", end_turn=True))
    claws("resume")
    model.heard("alice", "Task #1 is yours again")
    wait_for(lambda: task(claws)["status"] == "completed")
    assert task(claws)["owner"] == "alice"


def test_it_is_kept_for_the_one_who_began_while_that_one_is_being_resumed(team):
    task_id = claiming.claim(team, "alice", task_queue.create(team, "lead", "Write it").id).id
    handover.hand_back(team, "alice", has_begun=True)
    agents.activity_file(team, "bob").update(tools=("Write",))
    supervision.want_running(team, "alice")
    assert claiming.next_task(task_index.read(team), "bob").id == task_id

    mail.send_control(team, "user", "alice", Kind.RESUME)
    assert claiming.claim_next(team, "bob") is None
    assert handover.take_back(team, "alice").id == task_id
