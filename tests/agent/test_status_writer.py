import threading
from pathlib import Path

from claws_tui.agent.core.status_writer import StatusWriter
from claws_tui.state import agents, task_index
from claws_tui.state.agents import AgentState
from tests.harness import wait_for


def test_an_agent_can_show_as_working_under_the_queues_lock_while_another_thread_waits_for_it(team):
    status = StatusWriter(team, "alice")
    with task_index.changing(team):
        (team.path / "queue.json").unlink()
        (other := threading.Thread(target=status.beat, daemon=True)).start()
        inode = f":{(team.path / 'queue.lock').stat().st_ino} "
        wait_for(lambda: any("->" in line and inode in line for line in Path("/proc/locks").read_text().splitlines()))
        status.show(AgentState.WORKING)
    other.join()

    status.show(AgentState.WORKING, action="thinking")
    wait_for(lambda: agents.activity_file(team, "alice").get().action == "thinking")
