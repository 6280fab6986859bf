"""The one table of actions. Bindings, the footer, the help screen and the palette are all made from it."""

from collections.abc import Callable
from dataclasses import dataclass

from claws_tui.state.agents import AgentState
from claws_tui.state.roster import TeamState
from claws_tui.team.overview import AgentView
from claws_tui.ui.picture import Picture


@dataclass(frozen=True)
class Situation:
    """What decides which of the main screen's actions make sense now."""

    picture: Picture
    # The agent that has the focus, or to whom the message box is addressed.
    agent: AgentView | None
    # Its pane has the focus, with no search or selection under way in it.
    at_pane: bool = False
    paged: bool = False


@dataclass(frozen=True)
class Action:
    # The binding id that the `keys` setting uses. What is before the dot says where it works.
    id: str
    keys: str
    # For the footer; without one, the action is left out of it.
    label: str
    help: str
    when: Callable[[Situation], object] = lambda now: True
    # It is tried before the focused widget's own keys.
    priority: bool = False

    @property
    def scope(self) -> str:
        return self.id.partition(".")[0]

    @property
    def name(self) -> str:
        return self.id.partition(".")[2]


def _own(now: Situation) -> bool:
    return now.picture.own


def _asks(now: Situation) -> bool:
    """A request is answered with one key only while it is in front of the user."""
    return now.at_pane and now.agent is not None and now.picture.approval_of(now.agent.name) is not None


def _running(now: Situation) -> bool:
    return now.picture.own and now.agent is not None and now.agent.running


def _can_stop(now: Situation) -> bool:
    return _running(now) or bool(now.agent and now.agent.run and now.agent.run.live)


def _has_branches(now: Situation) -> bool:
    return now.picture.own and any(agent.branch for agent in now.picture.overview.agents)


def can_resume(picture: Picture) -> bool:
    overview = picture.overview
    down = (AgentState.STOPPED, AgentState.FAILED)
    ran = any(agent.lost or (agent.state in down and agent.since) for agent in overview.agents)
    interrupted = any(agent.reason == "interrupted" for agent in overview.agents)
    return picture.own and (overview.state is TeamState.PAUSED or (not overview.state.ended and (ran or interrupted)))


def _can_pause(now: Situation) -> bool:
    return now.picture.own and now.picture.anyone_running and now.picture.overview.state is not TeamState.PAUSED


def _someone_needs_user(now: Situation) -> bool:
    return any(map(now.picture.needs_user, now.picture.agents.values()))


def _no_credentials(now: Situation) -> bool:
    return not now.picture.has_credentials


def _is_new(picture: Picture) -> bool:
    return picture.own and not picture.overview.exists and not picture.anyone_running


SCOPES = {
    "agent": "The focused agent",
    "team": "The team",
    "view": "Looking around",
    "pane": "Moving between panes",
    "app": "The workstation",
    "list": "In any list",
    "board": "Task board",
    "history": "Inbox and timeline",
    "settings": "Settings",
    "approval": "Approval queue",
    "merge": "Merge dialog",
    "shutdown": "Shutdown dialog",
    "leave": "Leaving",
    "form": "Forms",
    "picker": "A form's field with ‹ ›",
    "dialog": "Any dialog or screen",
}
MAIN_SCOPES = ("agent", "team", "view", "pane", "app")

# The footer shows as many as fit, in this order.
ACTIONS = (
    Action("agent.approve", "y", "once", "Allow its request once", _asks),
    Action("agent.always", "a", "always", "Always allow this request in this team", _asks),
    Action("agent.refuse", "n", "refuse", "Refuse its request, with a reason", _asks),
    Action("pane.attention", "exclamation_mark", "needs you", "Next agent that needs you", _someone_needs_user),
    Action("team.resume", "r", "resume", "Resume the team", lambda now: can_resume(now.picture)),
    Action("agent.message", "m", "message", "Write it a message", lambda now: now.agent),
    Action("team.spawn", "s", "spawn", "Spawn a teammate", _own),
    Action("team.add_task", "t", "task", "Add a task"),
    Action("view.review", "g", "review", "Review the teammates' branches", _has_branches),
    Action("pane.zoom", "z", "zoom", "Zoom the pane, or go back to the grid"),
    Action("pane.next_page", "right_square_bracket", "page", "Next page of panes", lambda now: now.paged),
    Action("pane.close", "d", "close", "Close a sub-agent's pane", lambda now: now.agent and now.agent.run),
    Action("view.board", "b", "board", "Task board"),
    Action("view.inbox", "i", "inbox", "Inbox: all the team's mail"),
    Action("view.timeline", "e", "timeline", "Timeline: who did what, and when"),
    Action("team.merge", "M", "merge", "Merge branches, with a dry run first", _has_branches),
    Action("agent.interrupt", "x", "interrupt", "Interrupt its turn", _running),
    Action("team.pause", "p", "pause", "Pause the team", _can_pause),
    Action("agent.cancel", "ctrl+c", "", "Clear the draft, or interrupt it"),
    Action("agent.stop", "X", "", "Shut it down", _can_stop),
    Action("agent.mode", "P", "", "Change its permission mode", lambda now: _own(now) and now.agent),
    Action("agent.details", "I", "", "Details: model, branch, tokens, warnings", lambda now: now.agent),
    Action("team.approvals", "A", "", "Approval queue", lambda now: now.picture.approvals),
    Action("team.undo", "u", "", "Undo the last merge, cleanup or forced stop", _own),
    Action("team.shut_down", "S", "", "Shut the team down", lambda now: _own(now) and now.picture.anyone_running),
    Action("team.trust", "T", "", "Trust this repository's commands", lambda now: now.picture.untrusted),
    Action("team.enable", "ctrl+t", "", "Switch teams on", lambda now: now.picture.teams_undecided),
    Action("team.switch", "w", "", "Switch to another team", lambda now: not now.picture.overview.demo),
    Action("team.outside_lead", "ctrl+g", "", "Use an installed outside agent as the lead", _no_credentials),
    Action("view.panels", "h", "", "Hide or show the side panels"),
    Action("view.tmux", "W", "", "Open a tmux pane for each agent", _own),
    Action("view.back", "escape", "", "Leave the zoom, or dismiss the digest and your mail"),
    Action("pane.previous_page", "left_square_bracket", "", "Previous page of panes", lambda now: now.paged),
    Action("pane.left", "left", "", "Previous pane"),
    Action("pane.right", "right", "", "Next pane"),
    Action("pane.up", "shift+up", "", "Pane above"),
    Action("pane.down", "shift+down", "", "Pane below"),
    Action("pane.next", "tab", "", "Next pane, panel or the message box"),
    Action("pane.previous", "shift+tab", "", "Previous pane, panel or the message box"),
    Action("app.demo", "ctrl+o", "", "Watch the demo", lambda now: _no_credentials(now) or _is_new(now.picture)),
    Action("app.settings", "comma", "", "Settings"),
    Action("app.theme", "L", "", "Switch between the light and dark themes"),
    Action("app.palette", "ctrl+p,colon", "commands", "Command palette"),
    Action("app.help", "question_mark,f1", "help", "Help: every key"),
    Action("app.leave", "q,ctrl+q", "leave", "Leave the workstation"),
    Action("list.up", "up,k", "", "Row above"),
    Action("list.down", "down,j", "", "Row below"),
    Action("list.page_up", "pageup", "", "A page up"),
    Action("list.page_down", "pagedown", "", "A page down"),
    Action("list.first", "home", "", "First row"),
    Action("list.last", "end", "", "Last row"),
    Action("list.choose", "enter", "", "Open or choose the row"),
    Action("board.add", "t,a", "add", "Add a task"),
    Action("board.edit", "e", "edit", "Edit the task"),
    Action("board.reassign", "o", "reassign", "Give the task to another teammate"),
    Action("board.release", "r", "release", "Put the task back in the queue"),
    Action("board.delete", "d", "delete", "Delete the task"),
    Action("board.completed", "c", "hide done", "Hide or show completed tasks"),
    Action("history.filter", "slash", "filter", "Filter by words, or by from:NAME and to:NAME"),
    Action("history.protocol", "p", "hide protocol", "Hide or show protocol messages"),
    Action("history.reply", "m", "reply", "Message the sender"),
    Action("settings.file", "f", "other file", "Save to your own file, or to the project's"),
    Action("approval.approve", "y", "once", "Allow once"),
    Action("approval.always", "a", "always", "Always allow in this team"),
    Action("approval.refuse", "n", "refuse", "Refuse, with a reason"),
    Action("approval.next", "right", "next", "Next request", priority=True),
    Action("approval.previous", "left", "", "Previous request", priority=True),
    Action("merge.merge", "y", "merge", "Merge what the dry run showed"),
    Action("merge.clean_up", "c", "merge and clean up", "Merge, then remove the merged worktrees and branches"),
    Action("shutdown.wait", "w", "wait for them", "Wait for those that declined, and ask again"),
    Action("shutdown.force", "f", "force", "Stop those that declined; their work is saved"),
    Action("leave.detach", "l,enter", "leave it running", "Leave, and let the team go on"),
    Action("leave.shut_down", "s", "shut it down", "Shut the team down, then leave"),
    Action("form.submit", "enter", "save", "Submit", priority=True),
    Action("form.next", "tab", "next field", "Next field"),
    Action("form.newline", "ctrl+j", "new line", "New line in a long field"),
    Action("picker.next", "right,space", "change", "Next value"),
    Action("picker.previous", "left", "", "Previous value"),
    Action("dialog.confirm", "y", "yes", "Answer yes"),
    Action("dialog.close", "escape,q", "close", "Close"),
)
BY_ID = {action.id: action for action in ACTIONS}
