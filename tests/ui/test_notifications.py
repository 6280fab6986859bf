"""What the screen says of the team, and when it calls the user."""

import shutil
import sys
import time

import pytest
from textual.events import Paste
from textual.notifications import Notification, Notify

from claws_tui.config import external_agents
from claws_tui.config.enums import Level
from claws_tui.shell import sandbox
from claws_tui.state import agents, events, inbox, subagent_runs, tasks, usage
from claws_tui.state.agents import Target
from claws_tui.state.roster import info_file, roster_file
from claws_tui.team.core import classification, mail
from claws_tui.team.core.settings import model_for
from claws_tui.ui.app import notifications
from claws_tui.ui.widgets.banners import banners
from tests.harness import require
from tests.team.shop import Shop
from tests.ui.stage import down_to, settings, workstation

pytestmark = pytest.mark.anyio

HOSTILE = "[b]x[/][/i][@click=app.quit]y [ \x1b]0;t\x07\x1b[2J\x9b\u202e\r\n$a"
AS_TEXT = "[b]x[/]"
INSTALLED = external_agents.installed
AVAILABLE = sandbox.available


async def test_hostile_text_stays_text(stage):
    stage.create("backend")
    roster_file(stage.team).update(name=HOSTILE)
    agents.profile_file(stage.team, "backend").update(role=HOSTILE)
    stage.task(HOSTILE, "backend", claimed=True)
    stage.subagent("a1", "lead", HOSTILE)
    stage.act("lead", "working", action=HOSTILE, model=HOSTILE)
    stage.ask("backend", HOSTILE, tool=HOSTILE)
    info_file(stage.team).update(paused=HOSTILE)
    events.record(stage.team, HOSTILE, HOSTILE, HOSTILE)
    async with workstation(stage.team, (140, 40), notifications=True) as desk:
        mail.send(stage.team, "backend", "user", HOSTILE, HOSTILE)
        await desk.see(f"From backend: {AS_TEXT}")
        desk.app.show_error(HOSTILE)
        await desk.until(lambda: desk.app.screen.query("Toast"))
        assert AS_TEXT in desk.app.screen.query_one("Toast").render().plain
        await desk.press("escape", "2")
        for keys in ("z", "b", "be", "bd", "bo", "i", "e", "A", "An", "I", "w", ":go"):
            await desk.press(*keys)
            screen = await desk.still()
            assert AS_TEXT in screen and screen.replace("\n", "").isprintable(), keys
            assert keys != "A" or "\\x1b[2J" in screen
            await desk.go_back()
    assert notifications.notification(HOSTILE, HOSTILE)[1:-1].isprintable()


async def test_calls_the_user_once_for_each_cause(stage):
    async with workstation(stage.create("backend", "qa").team) as desk:
        calls = []
        desk.app.alert_user = calls.append
        finished = (stage.team, "runtime", "team.finished", "found that every task is done")
        events.record(*finished, summary="every task is done")
        await desk.until(lambda: calls)
        stage.ask("backend", "git push")
        await desk.until(lambda: len(calls) == 2)
        stage.end("qa", Target.FAILED, "it crashed three times")
        await desk.see("1 failed", "it crashed three times")
        events.record(*finished, summary="nobody is working")
        mail.send(stage.team, "lead", "user", "I chose Postgres.")
        await desk.until(lambda: len(calls) == 4)
        settings(notifications=False)
        stage.ask("lead", "git push")
        await desk.see("3 need you")
        assert calls == ["every task is done", "approval (backend)", "failed (qa)", "lead wrote to you"]


async def test_a_teammate_that_stops_to_ask_needs_you_until_it_is_answered(stage, noon):
    stage.create("backend").task("Schema", "backend", claimed=True)
    async with workstation(stage.team, (120, 30)) as desk:
        desk.app.alert_user = (calls := []).append
        mail.send(stage.team, "backend", "user", "Which database?")
        mail.notify(stage.team, "user", "Nobody is working.")
        await desk.see("1 needs you", "Which database?", "From claws: Nobody is working.")
        await desk.press("escape", "escape", "2")
        await desk.lose("From claws")
        await desk.see("! answer")
        await desk.type("mPostgres\n")
        await desk.lose("needs you")
        assert calls == ["question (backend)"]


async def test_the_digest_on_coming_back(stage):
    stage.create("backend")
    async with workstation(stage.team) as desk:
        assert "away" not in desk.text
    stage.finish(stage.task("Schema", "backend", claimed=True), "backend")
    stage.spend("backend", 0.4)
    mail.send(stage.team, "lead", "user", "I chose Postgres.")
    async with workstation(stage.team, (120, 30)) as desk:
        await desk.see(
            "While you were away", "1 task completed, 1 task added, $0.40 spent", "From lead: I chose Postgres."
        )
        assert inbox.unread(stage.team, "user")
        await desk.press("escape", "i")
        await desk.see("lead → you", "I chose Postgres.")
        await desk.press("escape")
        await desk.lose("From lead")
        mail.send(stage.team, "backend", "user", "Done")
        await desk.see("From backend: Done", "away")
        await desk.press("escape")
        await desk.lose("away")
        await desk.until(lambda: not inbox.unread(stage.team, "user"))


async def test_warnings(stage, monkeypatch):
    monkeypatch.setattr("claws_tui.shell.sandbox.available", lambda: "none")
    settings(classification={"paths": {"secret/**": "CONFIDENTIAL"}})
    stage.create("backend", "qa")
    stage.act("qa", "idle", model="agent/opencode")
    info_file(stage.team).update(demo=True)
    classification.raise_level(stage.team, "backend", Level.CONFIDENTIAL, "secret/keys")
    usage.add(stage.team, usage.Usage(requests=1, unpriced=1), [usage.agent_usage_file(stage.team, "qa")])
    async with workstation(stage.team, (140, 40)) as desk:
        await desk.see(
            "scripted model  △ no sandbox  CONFIDENTIAL  cost unknown",
            "the model is a script",
            "partly guarded",
            "CONF ",
        )
        stage.act("lead", "waiting", reason="overloaded", until=time.time() + 600)
        await desk.see("overloaded again in 9m", "◔ 1 waiting")
        tasks.task_file(stage.team, stage.task("Schema")).path.write_text("{")
        await desk.see("A state file was damaged")
        stage.power_cut()
        await desk.see("✗ gone", "processes have gone", "r resume")


async def test_without_credentials(stage, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setattr(external_agents, "installed", INSTALLED)
    settings(externalAgents={"mine": {"command": sys.executable}})
    async with workstation(stage.team, (140, 30)) as desk:
        await desk.see("No Anthropic credentials", "watch the demo", "agent/mine")
        await desk.type("Build it\n")
        await desk.until(lambda: desk.toasts and desk.app.main.box.text == "Build it")
        assert not stage.team.path.exists()
        await desk.press("escape", "s", "tab", "tab", "tab", "left")
        await desk.see("‹ agent/mine › external agent, partly guarded")
        await desk.press("escape", "ctrl+g", "end", "enter")
        await desk.see("What do you want built?")
        assert info_file(stage.team).get().options == {"model": "agent/mine"}


async def test_no_color(stage, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with workstation(stage.at_work().team) as desk:
        await desk.press("escape", "b")
        lines = desk.app.screen._compositor.render_strips()
        colors = [each for line in lines for piece in line for each in (piece.style.color, piece.style.bgcolor)]
        assert all(each is None or each.is_default or len(set(each.get_truecolor())) == 1 for each in colors)
        assert [piece for piece in lines[2] if "Order schema" in piece.text and piece.style.reverse]


async def test_a_notice_goes_once_it_is_untrue_and_a_blocked_teammate_says_so(stage):
    stage.create("backend")
    mail.notify(stage.team, "user", "Nobody is working.", once="finished:1")
    async with workstation(stage.team) as desk:
        await desk.see("From claws: Nobody is working")
        stage.act("backend", "working")
        await desk.lose("From claws")
        stage.act("backend", "idle", reason="blocked: out of iterations", halted="blocked")
        await desk.see("⊘ backend blocked", "⊘ blocked · out of iterations")
        await desk.until(lambda: not inbox.unread(stage.team, "user"))


async def test_a_typed_budget_replaces_the_suggested_one(stage, monkeypatch):
    asked = []
    monkeypatch.setattr(
        "claws_tui.team.lifecycle.pausing.resume", lambda team, actor, options: (asked.append(options) or [], [])
    )
    info_file(stage.create().team).update(options={"budgetUsd": 1}, paused="the budget is spent")
    stage.spend("lead", 1.01)
    async with workstation(stage.team) as desk:
        await desk.press("escape", "r", "5", "enter")
        await desk.see("The budget is $5.00.")
        assert asked == [{"budgetUsd": 5}]

        await desk.press(",", *down_to("budgetUsd"), "enter", "3", "enter")
        await desk.see("for this team alone")
        assert info_file(stage.team).get().options == {"budgetUsd": 3} and "budgetUsd" not in settings()


async def test_a_paste_in_a_pane_starts_a_message_and_a_focus_opens_a_pane(stage):
    scout = stage.create("backend").subagent("a1", "user", "scout")
    stage.log(scout).words("Scouting.\n")
    async with workstation(stage.team, (140, 40)) as desk:
        await desk.press("escape", "2")
        desk.app.post_message(Paste("a\rb"))
        await desk.until(lambda: (desk.app.main.box.recipient, desk.app.main.box.text) == ("backend", "a\nb"))
        await desk.press("ctrl+c")
        await desk.type("/focus scout\n")
        await desk.see("Scouting.", "to scout (focused)", "❯ you")
        subagent_runs.run_file(stage.team, scout).update(outcome=subagent_runs.RunOutcome.ERROR, killed=True)
        await desk.type("/agents\n")
        await desk.see("to backend ❯")


async def test_a_toast_that_is_held_up_still_gets_its_time(stage):
    async with workstation(stage.create().team, notifications=True) as desk:
        desk.app.post_message(Notify(Notification("Merged.", timeout=600, raised_at=time.time() - 600)))
        await desk.until(lambda: desk.app.screen.query("Toast"))


async def test_a_first_run_offers_the_vendor_whose_key_is_set(stage, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("OPENAI_API_KEY", "not-a-key")
    async with workstation(stage.team, (140, 30)) as desk:
        await desk.see("lead with openai:", "on your OPENAI_API_KEY")
        await desk.press("ctrl+g", "enter")
        await desk.see("What do you want built?")
        assert info_file(stage.team).get().options["model"].startswith("openai:")


async def test_another_vendors_missing_key_is_named(stage):
    settings(model="gemini:gemini-2.5-pro")
    async with workstation(stage.team, (140, 30)) as desk:
        await desk.see("No gemini credentials", "export GEMINI_API_KEY=")


async def test_a_first_run_recommends_the_strict_sandbox(stage):
    require(sandbox.can_hide(AVAILABLE()) and shutil.which("nsenter"), "bubblewrap or nsenter is lacking")
    async with workstation(stage.team, (140, 30)) as desk:
        await desk.see("use the strict sandbox (recommended)")
        await desk.press("ctrl+s")
        await desk.see("cannot read your credentials")
        await desk.press("y")
        await desk.until(lambda: desk.app.snapshot.settings.is_strict and not desk.app.snapshot.offers_strict)


async def test_model_alone_opens_a_picker(stage, model):
    async with workstation(stage.at_work().team, (140, 30)) as desk:
        await desk.type("/model\n")
        await desk.see("A model for", "haiku", " in, $")
        await desk.press("home", "down", "down", "enter")
        await desk.until(lambda: model_for(stage.team, "lead") == "haiku")


async def test_a_banners_key_and_its_label_stay_on_one_line_at_any_width(stage):
    stage.create("backend").power_cut()
    async with workstation(stage.team) as desk:
        hint = desk.app.hint
        offer = hint("team.resume", "resume").plain
        for width in range(30, 120):
            rows = banners(desk.app.snapshot, (), (), None, hint, width).wrap(width)
            assert any(offer in row.plain for row in rows), width


async def test_with_no_credentials_and_no_external_agent_it_says_how_to_install_one(stage, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    async with workstation(stage.team, (140, 30)) as desk:
        await desk.see("No Anthropic credentials")
        await desk.press("ctrl+g")
        await desk.see("No external agent is installed", *(each.install for each in external_agents.BUILT_IN))


async def test_a_running_teammate_takes_messages_from_a_workstation_that_has_no_credentials(stage, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    stage.create("backend").end("lead")
    async with workstation(stage.team) as desk:
        await desk.press("escape", "2")
        await desk.type("mCarry on\n")
        (message,) = await desk.until(lambda: inbox.unread(stage.team, "backend"))
        assert message.text == "Carry on"


async def test_the_inbox_opens_at_the_first_unread_mail_to_the_user_and_calls_it_new(stage):
    stage.create("backend")
    for text in ("I chose Postgres.", "It has an index."):
        mail.send(stage.team, "lead", "user", text)
    async with workstation(stage.team, (140, 30)) as desk:
        await desk.press("escape", "i")
        await desk.until(lambda: desk.text.count("I chose Postgres.") == 2)
        (row,) = (line for line in desk.text.splitlines() if "It has an index." in line)
        assert "new" in row.split() and "· to you" in desk.text and "queued" not in desk.text


async def test_a_task_that_waits_for_a_merge_says_so_until_somebody_can_start_it(stage):
    stage.create("backend", "qa").end("backend")
    stage.act("qa", "idle", tools=("Write", "Edit"))
    shop = Shop(stage.team)
    shop.hire("backend")
    shop.task("qa", after=[shop.do("backend", {"orders.py": "total = 1\n"})])
    async with workstation(stage.team, (140, 30)) as desk:
        await desk.see("← merge")
        await desk.press("escape", "b")
        await desk.see("waits for a merge")
        shop.merge()
        await desk.lose("waits for a merge")
        await desk.see("ready")


@pytest.mark.parametrize(("error", "title"), [(False, "Done"), (True, "That did not work")])
async def test_a_long_result_with_no_title_is_headed_by_its_outcome(stage, error, title):
    async with workstation(stage.create().team) as desk:
        desk.app.show_message("one\ntwo\nthree\nfour", error=error)
        await desk.see(title, "four")
