"""The list of what waits on the user: what enters it, where each entry leads, and when it leaves."""

import json
import re

import pytest

from claws_tui.config.settings import FIELD_NAMES
from claws_tui.errors import ClawsError
from claws_tui.runtime.timers import Timers
from claws_tui.state import atomic_io, inbox
from claws_tui.state.agents import Target
from claws_tui.state.control_messages import Kind
from claws_tui.state.roster import PauseCause, info_file
from claws_tui.team.access import questions
from claws_tui.team.core import mail
from claws_tui.team.lifecycle import goal_start
from claws_tui.team.status.overview import overview
from claws_tui.team.tasks import claiming, task_queue
from claws_tui.ui.dialogs.progress import run_cancellable
from claws_tui.ui.screens.review.screen import ReviewScreen
from claws_tui.ui.screens.setting_rows import SETTINGS
from tests.harness import PATIENCE, Claws, git
from tests.team.shop import Shop, commit, write
from tests.ui.stage import settings, workstation

pytestmark = pytest.mark.anyio


def needs(stage):
    return [(need.kind, need.agent) for need in overview(stage.team).needs_you]


def told(stage):
    Timers(stage.team).tick()
    return [each.text for each in inbox.history(stage.team, "user") if each.notice_kind == "finished"]


async def test_coming_back_to_a_failed_check_a_conflict_and_a_question(stage):
    async with workstation(stage.team):
        stage.team.prepare()
    stage.gone_wrong().act("qa", "idle", worked_at=1)
    assert told(stage) == ["Nobody is working; 3 need you (backend: question, qa: check failed, frontend: conflict)."]

    claws = Claws(stage.workspace)
    listed = claws.json("status")["needs_you"]
    assert [(each["kind"], each["agent"], each["text"]) for each in listed] == [
        ("question", "backend", "Should totals include tax?"),
        ("check_failed", "qa", "team/qa fails the check when it is merged into main"),
        ("conflict", "frontend", "team/frontend conflicts with main in README.md"),
    ]
    assert f"{listed[2]['id']}  frontend  conflict" in claws("status").stdout

    async with workstation(stage.team, (120, 35)) as desk:
        await desk.see("◆ 3 need you", "tasks 1/3", "3 need you: question (backend), check failed (qa), conflict")
        rows = {line.split()[1]: line for line in desk.text.splitlines() if line[:3] in ("│✗ ", "│✓ ")}
        assert "conflict" in rows["2"] and "check failed" in rows["3"] and "merged" in rows["1"]
        assert "to merge" not in desk.text and "finished" not in desk.text

        await desk.press("escape", "!")
        await desk.see("backend asks")
        await desk.type("Yes, with tax\n")
        await desk.until(lambda: desk.on_main and len(desk.app.snapshot.needs) == 2)
        assert inbox.unread(stage.team, "backend")[-1].text == "Yes, with tax"

        for name in ("qa", "frontend"):
            await desk.press("!")
            screen = desk.app.screen
            assert isinstance(screen, ReviewScreen)
            await desk.until(lambda screen=screen, name=name: screen.review and screen.review.name == name)
            await desk.go_back()

        # A fix takes the entry off the list, but the task is not green until something has checked it.
        git(stage.team.worktree("qa"), "mv", "totals.py", "sums.py")
        git(stage.team.worktree("qa"), "commit", "--quiet", "-m", "Rename")
        await desk.see("1 needs you", "unchecked")
        Shop(stage.team).merge("qa")
        await desk.lose("unchecked")

    git(stage.workspace, "merge", "--quiet", "-X", "theirs", "team/frontend", "-m", "By hand")
    assert needs(stage) == []


def test_a_failure_needs_the_user_only_while_nobody_is_mending_it(stage):
    settings(verify="test -f fixed")
    stage.create("qa").end("qa")
    shop = Shop(stage.team)
    folder = shop.hire("qa")
    shop.start("qa", task := shop.task("qa"))
    write(folder, {"broken": "x"})
    with pytest.raises(ClawsError):
        shop.complete("qa", task)
    stage.read_mail("qa")
    stage.act("qa", "working")
    assert needs(stage) == [] and overview(stage.team).agents[1].failure.task == task

    stage.act("qa", "idle", halted="blocked", reason="blocked: it gave up")
    assert needs(stage) == [("check_failed", "qa")]
    mail.send(stage.team, "lead", "qa", "Try again")
    assert needs(stage) == []

    write(folder, {"fixed": "x"})
    shop.complete("qa", task)
    assert overview(stage.team).agents[1].failure is None


async def test_every_other_kind_and_where_it_leads(stage):
    goal_start.start(stage.team, "Add order history")
    stage.create("a", "b", "c", "d", "e")
    stage.ask("a", "git push")
    stage.end("b", Target.FAILED, "it crashed three times")
    stage.act("c", "idle", halted="blocked", reason="blocked: out of iterations")
    stage.submit("d", "held", reason="it builds on a merge that was undone")
    stage.submit("e", "held", reason="it waits for the user's review")
    info_file(stage.team).update(options={"budgetUsd": 1}, paused="it is spent", pause_cause=PauseCause.BUDGET)
    stage.spend("lead", 1.01)
    kinds = ["budget", "approval", "agent_failed", "agent_stuck", "merge_held", "review"]
    assert needs(stage) == list(zip(kinds, [None, *"abcde"], strict=True))

    async with workstation(stage.team, (200, 50)) as desk:
        await desk.see("6 need you", "it waits for your review")
        assert "the user's" not in desk.text
        await desk.press("escape", "!")
        assert "budget" in desk.text.lower() and not desk.on_main
        await desk.go_back()
        for name in "abc":
            await desk.press("!")
            assert desk.on_main and desk.app.main.agent.name == name
        await desk.press("!")
        assert isinstance(desk.app.screen, ReviewScreen)


def test_a_team_is_finished_once_and_not_while_a_merge_is_held(stage):
    goal_start.start(stage.team, "Add order history")
    stage.create("qa")
    stage.finish(stage.task("Schema", "qa", claimed=True), "qa")
    stage.read_mail("qa")
    for worked_at in (1, 2):
        stage.act("qa", "idle", worked_at=worked_at)
        assert told(stage) == ["Every teammate has finished, with 1 task completed."]

    stage.submit("qa", "held", reason="it waits for the user's review")
    stage.act("qa", "idle", worked_at=3)
    assert told(stage)[-1] == "Nobody is working; 1 needs you (qa: to review)."


@pytest.mark.parametrize("branch", [None, "feature/history"])
async def test_a_finished_team_points_to_the_next_step_until_it_is_stopped(stage, branch):
    goal_start.start(stage.team, "Add order history", branch=branch)
    stage.create("qa")
    stage.finish(stage.task("Schema", "qa", claimed=True), "qa")
    stage.read_mail("qa")
    stage.act("qa", "idle", worked_at=1)
    told(stage)
    async with workstation(stage.team, (140, 30)) as desk:
        await desk.see("with 1 task completed.  esc g review")
        assert ("`claws pr` opens a pull request" in desk.text) == bool(branch)
        stage.end("qa")
        stage.end("lead")
        await desk.lose("esc g review")


async def test_reports_and_lists_say_of_failed_work_what_the_screen_does(stage):
    stage.gone_wrong()
    claws = Claws(stage.workspace)
    lines = [
        "#1 [completed, backend, checked, merged]",
        "#2 [completed, frontend, conflict, not merged]",
        "#3 [completed, qa, check failed, not merged]",
    ]

    def said_by(*command):
        return re.findall(r"#\d \[.*?\]", claws(*command).stdout)

    assert said_by("history", "1") == lines
    assert [str(view).rpartition("] ")[0] + "]" for view in task_queue.list_tasks(stage.team, "user")] == lines

    # A failure in the next task does not hide that of the branch.
    shop = Shop(stage.team)
    claiming.claim(stage.team, "qa", task_id := shop.task("qa"))
    write(stage.team.worktree("qa"), {"orders.py": "total = 1\n"})
    with pytest.raises(ClawsError):
        shop.complete("qa", task_id)
    async with workstation(stage.team, (120, 35)) as desk:
        snapshot = await desk.until(lambda: len(desk.app.snapshot.tasks) == 4 and desk.app.snapshot)
        on_screen = [snapshot.standing_of(view) for view in snapshot.tasks.values()]
    assert on_screen == ["checked", "conflict", "check failed", "check failed"]
    assert [each["standing"] for each in claws.json("history", "1")["tasks"]] == on_screen

    for name in ("lead", "backend", "frontend", "qa"):
        stage.end(name)
    claws("new")
    assert said_by("history", "1")[:3] == lines


async def test_a_question_is_answered_by_a_key_or_by_typing(stage):
    stage.create("qa")
    async with workstation(stage.team) as desk:
        desk.app.alert_user = (calls := []).append
        first = stage.question("qa", "Show [b]prices with tax?", "With tax", "Without")
        await desk.see("Show [b]prices with tax?", "1 With tax   2 Without", "1 needs you")
        # In the panes a digit only moves.
        await desk.press("escape", "2", "1", "!", "2")
        assert await desk.until(lambda: questions.answer_to(stage.team, first)) == "Without"
        await desk.until(lambda: desk.on_main and not desk.app.snapshot.needs)

        second = stage.question("qa", "How many decimals?", "None", "Two")
        await desk.see("How many decimals?")
        await desk.type("!m1, rounded down\n")
        assert await desk.until(lambda: questions.answer_to(stage.team, second)) == "1, rounded down"
        await desk.until(lambda: desk.on_main and not desk.app.snapshot.needs)

        third = stage.question("qa", "Which currency?")
        await desk.see("Which currency?")
        await desk.type("mEuros\n")
        assert await desk.until(lambda: questions.answer_to(stage.team, third)) == "Euros"
        assert calls == ["question (qa)"] * 3 and not inbox.unread(stage.team, "qa")


async def test_a_question_by_message_outlasts_a_look_at_the_inbox(stage):
    stage.create("backend", "qa").act("qa", "idle")
    mail.send(stage.team, "qa", "user", "Should totals include tax?")
    mail.send(stage.team, "backend", "user", "I chose Postgres.")

    def unread():
        return [each.sender for each in inbox.unread(stage.team, "user")]

    async with workstation(stage.team) as desk:
        await desk.see("1 needs you", "From backend")
        await desk.press("escape", "i")
        await desk.see("qa → you")
        await desk.press("escape")
        await desk.until(lambda: "backend" not in unread())
        assert needs(stage) == [("question", "qa")]

        await desk.type("!Yes\n")
        await desk.until(lambda: not needs(stage) and not unread())
        assert inbox.unread(stage.team, "qa")[-1].text == "Yes"


async def test_the_lone_lead_has_the_whole_width_and_one_key_approves_its_plan(stage):
    settings(permissions="plan")
    stage.create().log("lead").words("Looking around.\n")
    plan = stage.question("lead", "1. Add the table\n2. Test it", questions.APPROVE_PLAN, is_plan=True)
    stage.spend("lead", 0.1, context=50_000)
    async with workstation(stage.team, (80, 24)) as desk:
        await desk.see("claude-sonnet-5-5 · plan mode · context 25%", "2. Test it")
        assert desk.app.main.grid.size.width == 80 and "eam" not in desk.text
        await desk.press("escape", "y")
        assert await desk.until(lambda: questions.answer_to(stage.team, plan)) == questions.APPROVE_PLAN


async def test_review_opens_for_a_lone_lead(stage):
    async with workstation(stage.team) as desk:
        await desk.press("escape", "g")
        await desk.still()
        assert isinstance(desk.app.screen, ReviewScreen) and not desk.toasts


async def test_seven_busy_teammates_fit_a_small_screen(stage, noon):
    names = ["backend", "frontend", "migrations", "qa", "docs", "payments", "search"]
    stage.create(*names)
    for age, name in enumerate(names, 11):
        stage.task(f"Work on {name}", name, claimed=True)
        stage.act(name, "working", age, action=f"Bash pytest t{age} --maxfail 1 --no-header --tb short")
    stage.question("lead", "Which database?")
    async with workstation(stage.team, (80, 24)) as desk:
        rows = [line[: desk.app.main.sidebar.size.width] for line in desk.text.splitlines()]
        for age, name in enumerate(names, 11):
            assert any(name in row and f"pytest t{age}" in row and f"{age}s" in row for row in rows), desk.text


async def test_the_inbox_panel_has_what_was_said(stage):
    stage.create("qa")
    mail.send_control(stage.team, "qa", "lead", Kind.IDLE, idle_reason="available", result="Two tests are flaky")
    mail.send_control(stage.team, "qa", "lead", Kind.IDLE, idle_reason="available")
    async with workstation(stage.team) as desk:
        await desk.see("Two tests are flaky")
        assert desk.text.count("qa → lead") == 1 and "ended its turn" not in desk.text


async def test_a_merge_leads_with_a_line_for_each_branch(stage):
    settings(verify="echo it printed this; ! test -f bad")
    shop = Shop(stage.create("good", "poor").team)
    for name, file in (("good", "fine"), ("poor", "bad")):
        stage.end(name)
        commit(shop.hire(name), {file: "x"})
    async with workstation(stage.team) as desk:
        await desk.press("escape", "M")
        await desk.see("would merge")
        await desk.press("y")
        await desk.see("✓ team/good: merged 1 commit, checked", "✗ team/poor: 1 commit not merged: check failed")
        assert "it printed this" not in desk.text
        await desk.press("o")
        await desk.see("| it printed this")
    assert str(shop.merge()).splitlines()[1:3] == [
        "team/good: nothing to merge",
        "team/poor: 1 commit not merged: check failed",
    ]


async def test_a_hidden_progress_dialog_opens_again(stage):
    def work(progress):
        progress.on_output(b"halfway\n")
        return "cancelled" if progress.cancel.wait(PATIENCE) else "forgotten"

    async with workstation(stage.create().team) as desk:
        await desk.press("escape")
        run_cancellable(desk.app, "Merging", work, desk.app.show_message)
        await desk.see("halfway")
        await desk.press("escape")
        await desk.see("Merging…  C show")
        await desk.press("C")
        await desk.see("halfway")
        await desk.press("x")
        await desk.until(lambda: desk.on_main and desk.toasts == ["cancelled"])
        await desk.lose("Merging")


async def test_settings_about_the_project_are_saved_in_it_and_take_effect(stage):
    assert sorted(each.key for each in SETTINGS) == sorted(FIELD_NAMES)
    settings(permissions="ask")
    async with workstation(stage.create().team) as desk:

        async def change(key, *keys):
            desk.app.screen.rows.select(key)
            await desk.press("enter")
            await desk.see("Value")
            await desk.press(*keys, "enter")
            await desk.see("A change goes to")

        await desk.press("escape", ",")
        await change("verify", *"make")
        await change("worktree.copy", *".env", "ctrl+j", *"a,b")
        await change("permissions.deny", *"Bash")
        await change("keys", *'{"team.pause":"C"}')
        await desk.until(lambda: desk.app.keymap)
        now = desk.app.snapshot
        assert (now.settings.verify, now.untrusted, desk.app.setting_problems) == ("make", (), [])
    project = json.loads((stage.workspace / ".thclaws/settings.json").read_text())
    assert project == {"verify": "make", "worktree": {"copy": [".env", "a,b"]}}
    assert settings() == {"permissions": {"defaultMode": "ask", "deny": ["Bash"]}, "keys": {"team.pause": "C"}}


async def test_many_unread_messages_are_parsed_once(stage, monkeypatch):
    stage.create("qa")
    many = [inbox.new_message("qa", "user", f"Note {number}").to_json() | {"timestamp": 1} for number in range(20_000)]
    atomic_io.write_atomic(inbox.path_of(stage.team, "user"), atomic_io.dump(many))
    async with workstation(stage.team) as desk:
        await desk.see("From qa (and 19999 more): Note 19999")
        parse = inbox._parse
        sizes = []
        monkeypatch.setattr(inbox, "_parse", lambda data: sizes.append(len(data)) or parse(data))
        mail.send(stage.team, "lead", "qa", "Thanks")
        await desk.see("Thanks")
        assert max(sizes) < 1000 and len(desk.app.snapshot.mail) < 1000
        await desk.press("escape", "escape")
        await desk.lose("From qa")
