"""Each key's effect on the state files."""

import pytest
from textual.events import Paste

from claws_tui.config import settings as layers
from claws_tui.state import agents, inbox, subagent_runs, tasks
from claws_tui.state.control_messages import Kind, kind_of
from claws_tui.team.access import approvals, repo_trust
from tests.ui.stage import down_to, settings, workstation

pytestmark = pytest.mark.anyio


def task(stage, task_id):
    return tasks.task_file(stage.team, task_id).read()


def interrupted(stage):
    names = ("lead", "backend", "frontend", "qa")
    return [name for name in names for each in inbox.unread(stage.team, name) if kind_of(each) is Kind.ABORT_TURN]


async def test_messaging_and_interrupting(stage):
    async with workstation(stage.at_work().team) as desk:
        await desk.type("Quit? Stop! 1 \\ /\n")
        await desk.until(lambda: [each.text for each in inbox.unread(stage.team, "lead")] == ["Quit? Stop! 1 \\ /"])
        await desk.press("escape")
        await desk.type("2mUse cents\n")
        await desk.until(lambda: [each.text for each in inbox.unread(stage.team, "backend")] == ["Use cents"])
        await desk.type("a draft")
        await desk.press("ctrl+c")
        assert (desk.app.main.box.text, interrupted(stage)) == ("", [])
        await desk.press("ctrl+c")
        await desk.until(lambda: interrupted(stage) == ["backend"])
        await desk.press("escape", "3", "/", "a", "ctrl+c", "v", "ctrl+c")
        assert desk.app.clipboard == "Dates need a formatter."
        await desk.press("4", "x")
        await desk.until(lambda: interrupted(stage) == ["backend", "qa"])
        await desk.type("m/stop\n/team\n")
        await desk.see("Idle already: qa.", "frontend  needs you")


async def test_the_board(stage):
    async with workstation(stage.at_work().team) as desk:
        await desk.press("escape")
        await desk.press("t")
        desk.app.post_message(Paste("The\r\ndocs"))
        await desk.type("\tSay how\t q\t9\n")
        await desk.see("There is no task #9", "The docs", "Say how")
        await desk.press("escape")
        await desk.see("Press esc again to discard")
        await desk.press("backspace", "4", "enter")
        added = await desk.until(lambda: task(stage, "5"))
        assert (added.subject, added.description, added.owner, added.blocked_by) == (
            "The docs",
            "Say how",
            "backend",
            ("4",),
        )

        await desk.until(lambda: desk.on_main and "5" in desk.app.snapshot.tasks)
        await desk.press("b", "end")
        await desk.type("e and help\n")
        await desk.see("Saved task #5")
        assert task(stage, "5").subject == "The docs and help"
        await desk.press("o", "end", "enter")
        await desk.until(lambda: task(stage, "5").owner == "qa")
        await desk.press("up", "d", "y")
        await desk.until(lambda: any("#5" in each and "wait" in each for each in desk.toasts))
        assert task(stage, "4")
        await desk.press("down", "d", "y")
        await desk.until(lambda: task(stage, "5") is None)
        await desk.press("c", "home", "r")
        await desk.until(lambda: (task(stage, "2").status, task(stage, "2").owner) == ("pending", None))
        await desk.lose("Order schema")


async def test_answering_requests(stage):
    stage.create("backend", "frontend", "qa")
    push, long = stage.ask("backend", "git push"), stage.ask("qa", "\n".join(f"step {n}" for n in range(40)))
    stage.log("backend").words("Pushing.\n")
    async with workstation(stage.team) as desk:
        # Neither typing, nor another pane, nor copying from the asker's pane is an answer.
        await desk.type("yan")
        await desk.press("ctrl+c", "escape", "y", "!", "v", "y")
        assert len(approvals.pending(stage.team)) == 2
        await desk.press("y")
        assert (await desk.until(lambda: approvals.answer_to(stage.team, push))).allowed

        await desk.press("4")
        await desk.see("see all of it")
        await desk.press("A", "end")
        await desk.see("step 39")
        await desk.type("nany way but that\n")
        answer = await desk.until(lambda: approvals.answer_to(stage.team, long))
        assert (answer.allowed, answer.reason) == (False, "any way but that")
        await desk.until(lambda: desk.on_main)

        same = [stage.ask(name, "npm publish") for name in ("backend", "frontend")]
        other = stage.ask("qa", "sudo true")
        await desk.until(lambda: len(desk.app.snapshot.approvals) == 3)
        await desk.press("A", "right")
        await desk.see("Approval 1 of 3")
        await desk.press("a")
        await desk.see("Approval 1 of 1", "sudo true")
        assert all(approvals.answer_to(stage.team, each).allowed for each in same)
        assert approvals.is_always_allowed(stage.team, "npm publish")
        assert approvals.answer_to(stage.team, other) is None


async def test_changing_a_mode(stage):
    async with workstation(stage.at_work().team) as desk:
        await desk.press("escape", "2", "P", "home", "enter")
        await desk.see("plan mode")
        assert agents.profile_file(stage.team, "backend").get().permission_mode == "plan"


async def test_trust(stage):
    project = layers.project_file(stage.workspace)
    settings(project, verify="make test\x1b[2K")
    async with workstation(stage.create().team) as desk:
        await desk.see("Off until you trust this repository: 1 setting.")
        await desk.lose("claws trust")
        await desk.press("escape", "T")
        await desk.see("make test")
        settings(project, verify="make other")
        await desk.press("y")
        await desk.see("changed while you were reading")
        await desk.until(lambda: "make other" in "".join(desk.app.snapshot.untrusted))
        await desk.press("T", "y")
        await desk.lose("Off until you trust")
        assert repo_trust.is_trusted(stage.team)


async def test_settings_take_effect_at_once(stage):
    async with workstation(stage.team) as desk:
        await desk.see("let the lead start a team")
        await desk.press("ctrl+t")
        await desk.lose("let the lead start a team")
        await desk.press("escape", "L")
        await desk.until(lambda: settings() == {"teamEnabled": True, "theme": "light"})
        await desk.press(",", "enter")
        await desk.until(lambda: desk.app.snapshot.settings.team_enabled is False)
        await desk.press("f", *down_to("budgetUsd"), "enter")
        await desk.type("lots\n")
        await desk.see("That is not a number")
        await desk.press("ctrl+u")
        await desk.type("$2.5\n")
        await desk.see("of $2.50")
        assert settings(layers.project_file(stage.workspace)) == {"budgetUsd": 2.5}
        assert desk.app.theme == "light"
    assert not stage.team.path.exists()


async def test_remapped_keys(stage):
    keys = {
        "team.add_task": "ctrl+n",
        "app.palette": "+",
        "view.board": "i",
        "view.inbox": "b",
        "board.edit": "F2,pgdn",
        "log.follow": "G",
    }
    settings(keys=keys | {"log.search": "f", "team.pause": "z", "team.spwan": "x", "team.undo": "ctrl-u"})
    async with workstation(stage.at_work().team, (120, 40)) as desk:
        await desk.see("no action 'team.spwan'", "'ctrl-u' is not a key", "z is both team.pause and pane.zoom")
        await desk.type("+bi")
        assert desk.app.main.box.text == "+bi"
        await desk.press("ctrl+n")
        await desk.see("Add a task")
        await desk.press("escape", "escape", "t", "i", "f2")
        await desk.see("Edit task #1")
        await desk.press("escape", "escape", "f")
        assert not desk.app.main.action_context.at_pane
        await desk.type("history\n")
        await desk.see("G follows")
        settings(keys={"pane.zoom": "2"})
        await desk.press("escape")
        desk.app.reload_team()
        await desk.lose("team.spwan")
        await desk.see("2 is both pane.zoom and a pane's number")
        await desk.press("i")
        await desk.see("queued, not read yet")


async def test_subagents(stage):
    name = stage.create().subagent("a1", "lead", "survey")
    stage.log(name).words("Looking.\n")
    async with workstation(stage.team) as desk:
        await desk.press("ctrl+p")
        await desk.type("go surv\n")
        await desk.see("2 survey ● working")
        await desk.type(":search\nlook\n")
        await desk.see("/look · n older")
        await desk.press("escape", "d")
        await desk.lose("2 survey")
        stage.ask(name, "git push")
        await desk.see("1 needs you")
        await desk.press("!")
        await desk.see("git push")
        stage.end(name)
        await desk.until(lambda: not desk.app.snapshot.agents[name].running)
        await desk.press("X", "y")
        await desk.until(lambda: subagent_runs.run_file(stage.team, name).get().killed)


async def test_no_key_answers_a_request_while_lines_of_its_pane_are_being_selected(stage):
    push = stage.create("backend").ask("backend", "git push")
    stage.log("backend").words("Pushing.\n")
    async with workstation(stage.team) as desk:
        await desk.press("escape", "2")
        await desk.see("Pushing.")
        await desk.press("v", "a")
        await desk.still()
        assert approvals.answer_to(stage.team, push) is None
        await desk.press("escape", "a")
        assert (await desk.until(lambda: approvals.answer_to(stage.team, push))).allowed
