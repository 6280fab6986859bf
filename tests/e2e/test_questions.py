"""AskUser and the lead's plan, with real agents."""

import threading

import pytest

from claws_tui.attach.feed import AgentFeed
from claws_tui.cli.main import run
from claws_tui.console.interpreter import Console
from claws_tui.mcp_server.caller import Caller
from claws_tui.state.questions import Question
from claws_tui.team.access import approvals, questions
from claws_tui.team.status.overview import overview
from claws_tui.team.status.team_view import OwnTeam
from tests.harness import kill_everything, use, wait_for

ASK = use("AskUser", question="Which database?", options=["Postgres", "SQLite"])


def asked(claws):
    (need,) = wait_for(lambda: [each for each in overview(claws.team).needs_you if each.kind in ("question", "plan")])
    return need


def test_a_question_costs_nothing_while_it_waits_and_survives_a_kill(claws, model):
    claws.settings(teamEnabled=False)
    model.script("lead", ASK)
    claws("send", "lead", "Store the orders")
    need = asked(claws)
    listed = {"id": need.id, "kind": "question", "agent": "lead", "text": "Which database?"}
    assert claws.json("status")["needs_you"] == [listed | {"options": ["Postgres", "SQLite"]}]

    kill_everything(claws.workspace)
    claws("resume")
    claws.wait_state("lead", "waiting")
    assert asked(claws) == need and len(model.requests) == 1
    assert "is not a waiting question" in claws("answer", "nope", "x", status=1).stderr
    assert "empty" in claws("answer", need.id, " ", status=1).stderr

    kill_everything(claws.workspace)
    assert "kept until it starts" in claws("answer", need.id[:4], "2").stdout
    claws("resume")
    assert model.request("lead", 2).results == ["The user answered: SQLite"]
    claws.settle()
    assert not overview(claws.team).needs_you


def test_a_teammate_is_answered_in_attach_or_by_a_message_or_interrupted(claws, model):
    model.script("qa", ASK, ASK, ASK)
    claws("spawn", "qa", "--prompt", "Store the orders")
    first = asked(claws)
    feed = AgentFeed(OwnTeam(claws.team), "qa")
    shown = []
    feed.run(lambda update: (shown.append(update), feed.stop.set()))
    assert "  2 SQLite" in [line.text for line in shown[0].lines] and "type your answer" in shown[0].status.text
    assert Console(OwnTeam(claws.team), "qa").submit("postgres").text == "Answered qa."
    model.heard("qa", "The user answered: Postgres")

    assert asked(claws).id != first.id
    claws("send", "qa", "Neither: use files")
    assert "written to you instead" in model.heard("qa", "Neither: use files").results[0]

    asked(claws)
    claws("interrupt", "qa")
    wait_for(lambda: not questions.pending(claws.team))


def test_in_a_run_nobody_is_there(claws, model):
    model.script("lead", ASK, "I chose SQLite.")
    assert "I chose SQLite." in claws("run", "Store the orders").stdout
    assert "Nobody is there" in model.request("lead", 2).results[0]


def test_in_plan_mode_the_lead_ends_with_a_plan_whose_approval_lets_it_work(claws, model):
    claws.settings(permissions="plan")
    write = use("Write", file_path="orders.py", content="total = 1\n")
    model.script("lead", use("SubmitPlan", plan="Rewrite it all"), write, use("SubmitPlan", plan="Add a file"), write)
    claws("send", "lead", "Store the orders")
    claws("answer", asked(claws).id, "Less than that")
    model.heard("lead", "Not approved yet. The user says: Less than that")
    assert asked(claws).text == "Add a file" and not (claws.workspace / "orders.py").exists()

    assert Console(OwnTeam(claws.team)).submit("/approve").text == "Approved the plan of lead."
    wait_for((claws.workspace / "orders.py").exists)
    assert claws.agent("lead").permission_mode == "acceptEdits"


def test_over_mcp_the_call_returns_at_once_and_the_answer_is_mail(claws, model):
    claws("spawn", "qa", "--prompt", "Wait")
    claws.settle()
    assert "AskUser" not in [tool.name for tool in Caller(claws.team, "user").tools()]
    result = Caller(claws.team, "qa", is_agent=True).call("AskUser", ASK.input, threading.Event())
    assert "End your turn" in result.text
    # As at the end of an interrupted turn.
    approvals.withdraw(claws.team, "qa")
    claws("answer", asked(claws).id, "1")
    model.heard("qa", 'My answer to "Which database?": Postgres')
    assert not questions.pending(claws.team)


@pytest.mark.parametrize("given", [{"question": " "}, {"question": "Which?", "options": list("abcdefghij")}])
def test_a_bad_question_is_refused(claws, given):
    assert Caller(claws.team, "lead", is_agent=True).call("AskUser", given, threading.Event()).is_error
    assert not questions.pending(claws.team)


def test_a_question_that_is_answered_as_its_asker_restarts_is_not_asked_again(team):
    team.agent("lead").mkdir(parents=True)
    question = Question("abcd1234", "lead", "Which database?")
    questions.ask(team, question)
    questions.answer(team, "user", question.id, "SQLite")
    # The asker looked for an answer just before this one came.
    questions.ask(team, question)
    assert not questions.pending(team) and questions.withdraw(team, question) == "SQLite"


def test_status_prints_a_long_question_in_full_with_its_options(team, capsys):
    text = "The orders need a home. " * 20 + "\nWhich database?"
    questions.ask(team, Question(approvals.id_for("alice", "call", text), "alice", text, ("Postgres", "SQLite")))
    assert run(["-C", str(team.workspace), "status"]) == 0
    assert "\n      Which database?\n      1 Postgres\n      2 SQLite\n" in capsys.readouterr().out
