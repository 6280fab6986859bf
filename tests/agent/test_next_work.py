"""What an agent takes in between turns, with no process and no model."""

import asyncio

from claws_tui.agent.core import mail_intake
from claws_tui.agent.core.context import AgentContext
from claws_tui.agent.core.output_log import OutputLog
from claws_tui.agent.lifecycle import next_work
from claws_tui.state import inbox
from claws_tui.state.control_messages import Kind
from claws_tui.team.core import mail
from tests.harness import git
from tests.team.shop import Shop


def context_of(team, name):
    team.agent(name).mkdir(exist_ok=True)
    return AgentContext(team, name, OutputLog(team.log(name)))


def test_a_notice_that_the_model_is_spared_is_still_on_record(team):
    mail.send_control(team, "alice", "lead", Kind.IDLE, idle_reason="available")
    (notice,) = inbox.unread(team, "lead")
    assert not mail_intake.take_mail(context_of(team, "lead")) and not inbox.unread(team, "lead")
    restarted = context_of(team, "lead").conversation
    assert notice.id in restarted.mail_ids and not restarted.messages


def test_a_merge_made_by_hand_frees_the_task_that_waited_for_it(team):
    shop = Shop(team)
    shop.hire("alice")
    shop.hire("bob", isolation=None)
    waiting = shop.task("bob", after=[shop.do("alice", {"a.txt": "a\n"})])

    async def finds_work():
        return await next_work.find_work(context_of(team, "bob"), list)

    assert not asyncio.run(finds_work())
    git(shop.root, "merge", "--quiet", "team/alice")
    assert asyncio.run(finds_work()) and shop.status(waiting) == "in_progress"
