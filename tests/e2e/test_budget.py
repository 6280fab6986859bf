import itertools

from tests.harness import Answer, use, wait_for

A_DOLLAR = {"input_tokens": 1000, "output_tokens": 0, "cache_read_input_tokens": 0}


def test_a_budget_warns_pauses_and_can_be_raised(claws, model):
    claws.settings(prices={"claude-test": {"input": 1000, "output": 0}})
    numbers = itertools.count()
    model.always("[ab]*", lambda request: Answer([use("Bash", command=f"echo {next(numbers)}")], usage=A_DOLLAR))
    claws("create", "shop", "--model", "claude-test", "--budget", "10")
    claws("spawn", "alice")
    claws("spawn", "bob")
    claws("pause")
    claws.wait_state("alice", "paused")
    assert "paused" in claws("send", "alice", "spend").stdout
    claws("send", "bob", "spend")
    assert not model.requests
    claws("resume")

    wait_for(lambda: len(model.requests) >= 10)
    for name in ("lead", "alice", "bob"):
        claws.wait_state(name, "paused")
    status = claws.json("status")
    assert status["team"]["status"] == "paused" and 10 <= status["team"]["cost_usd"] == len(model.requests) <= 11
    assert sum(agent["cost_usd"] for agent in status["agents"]) == status["team"]["cost_usd"]
    assert ["80%" in message.text for message in claws.mail("user") if "budget" in message.text] == [True, False]
    assert "--budget" in claws("resume", status=1).stderr

    claws("resume", "--budget", "15")
    wait_for(lambda: len(model.requests) >= 15)
    for name in ("alice", "bob"):
        claws.wait_state(name, "paused")
    assert len(model.requests) <= 16
    assert claws("stop", "--wait").stdout.count("approved") == 3


def test_an_unknown_price_is_unknown_and_cannot_have_a_budget(claws, model):
    assert '"prices"' in claws("create", "shop", "--model", "local-model", "--budget", "5", status=1).stderr
    assert not claws.team.path.exists()

    claws("send", "lead", "hi", "--model", "local-model")
    claws.settle()
    team = claws.json("status")["team"]
    assert team["cost_usd"] is None and team["tokens"]["input"] > 0
    assert "Spent: unknown" in claws("status").stdout
