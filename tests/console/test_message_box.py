import asyncio
import contextlib

from textual import events
from textual.app import App
from textual.widgets import Static

from claws_tui.state import inbox
from claws_tui.team.status.team_view import OwnTeam
from claws_tui.ui.widgets.message_box.box import MessageBox
from tests.terminal.test_log_view import until


class Desk(App):
    CSS = "#above { height: 1fr; }"

    def __init__(self, team):
        super().__init__()
        self.box, self.heard = MessageBox(OwnTeam(team)), []

    def compose(self):
        yield Static(id="above")
        yield self.box

    def on_mount(self):
        self.box.recipient = "alice"
        self.box.focus_input()

    def on_message_box_feedback(self, message):
        self.heard.append(("error" if message.is_error else "said", message.text))

    def on_message_box_action_requested(self, message):
        self.heard.append((message.action, message.argument))

    def on_message_box_left(self):
        self.heard.append(("left", ""))

    @property
    def rows(self):
        return [strip.text.strip() for strip in self.screen._compositor.render_strips()]


@contextlib.asynccontextmanager
async def desk(team):
    async with (app := Desk(team)).run_test(size=(70, 8)) as pilot:

        async def enter(text=None):
            heard = len(app.heard)
            if text is not None:
                app.box.set_text(text)
            await pilot.press("enter")
            await until(pilot, lambda: len(app.heard) > heard)
            return app.heard[-1]

        yield app, pilot, enter


def texts(team, name):
    return [message.text for message in inbox.history(team, name)]


def test_several_lines_and_a_paste_are_one_message(team):
    async def scenario():
        async with desk(team) as (app, pilot, enter):
            await pilot.press("a", "ctrl+j", "b", "backslash", "enter")
            app.post_message(events.Paste("c\r\n[d\x1b[2J\re"))
            await until(pilot, lambda: app.rows[-5:] == ["to alice ❯ a", "b", "c", "[d", "e"])
            assert (await enter())[1].startswith("Sent to alice.")
            assert texts(team, "alice") == ["a\nb\nc\n[d\ne"]
            assert app.box.text == ""
            assert await enter("/help") == ("help", "")
            await pilot.press("escape")
            await until(pilot, lambda: app.heard[-1] == ("left", ""))

    asyncio.run(scenario())


def test_a_failed_send_keeps_the_text(team):
    async def scenario():
        async with desk(team) as (app, _, enter):
            kind, words = await enter("@alcie hello")
            assert (kind, app.box.text) == ("error", "@alcie hello")
            assert "lead, alice, bob" in words
            app.box.refusal = "No key."
            assert await enter("hello") == ("error", "No key.")
            assert app.box.text == "hello"
            assert not inbox.history(team)

    asyncio.run(scenario())


def test_each_recipient_has_a_draft_and_a_history_that_outlasts_the_app(team):
    OwnTeam(team).send("alice", "from yesterday")

    async def scenario():
        async with desk(team) as (app, pilot, enter):
            await enter("/tools")
            await pilot.press("x")
            app.box.recipient = "bob"
            await pilot.press("up", "y")
            assert app.box.text == "y"
            app.box.recipient = "alice"
            seen = [app.box.text]
            for key in ("up", "up", "up", "down", "down"):
                await pilot.press(key)
                seen.append(app.box.text)
            assert seen == ["x", "/tools", "from yesterday", "from yesterday", "/tools", "x"]
            assert app.box.clear_draft()
            assert not app.box.clear_draft()
            await pilot.press(*"@bob", "enter")
            await until(pilot, lambda: app.rows[-1] == "to bob ❯ y")

    asyncio.run(scenario())


def test_tab_completes_and_then_goes_through_the_choices(team):
    async def scenario():
        async with desk(team) as (app, pilot, _):
            await pilot.press("@", "a")
            await until(pilot, lambda: app.rows[-2] == "@alice  @all")
            seen = []
            for key in ("tab", "tab", "tab", "shift+tab", "R", "tab"):
                await pilot.press(key)
                seen.append(app.box.text)
            assert seen == ["@al", "@alice ", "@all ", "@alice ", "@alice R", "@alice README.md "]
            await until(pilot, lambda: app.rows[-2] == "")

    asyncio.run(scenario())


def test_a_focus_lapses_by_itself(team):
    async def scenario():
        async with desk(team) as (app, pilot, enter):
            await enter("/focus bob")
            await until(pilot, lambda: app.rows[-1].startswith("to bob (focused) ❯"))
            await enter("/session idle 0.1s")
            await until(pilot, lambda: "lapsed" in app.heard[-1][1] and app.rows[-1].startswith("to alice ❯"))

    asyncio.run(scenario())


def test_a_focus_that_a_command_ends_at_once_is_told_of_after_the_commands_answer(team):
    async def scenario():
        async with desk(team) as (app, pilot, enter):
            await enter("/focus bob")
            await enter("/session idle 0.000001s")
            await until(pilot, lambda: len(app.heard) == 3)
            assert "lapsed" in app.heard[-1][1]

    asyncio.run(scenario())
