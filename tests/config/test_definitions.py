import json
import re

import pytest

from claws_tui.config import external_agents, mcp_servers, settings
from claws_tui.config.definitions import find_definition, load_definitions
from claws_tui.config.instructions import project_instructions
from claws_tui.config.tool_names import same_tool
from claws_tui.errors import ClawsError
from claws_tui.tools import registry

AS_PEOPLE_WRITE_IT = """---
name: alice
description: Use this agent when: a change is ready. Examples:

<example>
Context: The user has finished.
user: "Review it"
assistant: "I'll ask alice"
</example>
memory: project
hooks: {not: [closed
tools: Read, Grep, WebFetch, NotebookEdit, Task
disallowedTools: [TaskCreate]
model: Inherit
color: Purple
---
You review code.

---

Be kind.
"""


def save(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def test_a_claude_code_definition_works_unchanged(team):
    save(team.workspace / ".claude/agents/review/alice.md", AS_PEOPLE_WRITE_IT)
    alice = registry.definition_of(team, "alice")
    assert alice.description.startswith("Use this agent when: a change") and alice.description.endswith("</example>")
    assert (alice.model, alice.color, alice.instructions) == (
        "inherit",
        "purple",
        "You review code.\n\n---\n\nBe kind.",
    )
    tools = {tool.name for tool in registry.tools_for(team, "alice", alice)}
    assert {"Read", "Grep", "SubagentSpawn", "SendMessage", "TeamTaskComplete"} <= tools
    assert not {"Bash", "Write", "Edit", "TeamTaskCreate"} & tools


def test_later_folders_win_and_a_broken_file_costs_only_its_agent(tmp_path, home):
    for folder in (home / ".claude", home / ".config/thclaws", tmp_path / ".claude", tmp_path / ".thclaws"):
        save(folder / "agents/ann.md", str(folder))
        assert find_definition(tmp_path, "ann").instructions == str(folder)
    save(tmp_path / ".claude/agents/bob.md", "\n---\ndescription: a: b\nmaxTurns: many\n---\n")
    save(tmp_path / ".claude/agents/eve.md", "---\nmodel: opus\n")
    assert list(load_definitions(tmp_path)[0]) == ["ann"]
    with pytest.raises(ClawsError, match=r"bob\.md, line 4: 'maxTurns' must be a whole number"):
        find_definition(tmp_path, "bob")
    with pytest.raises(ClawsError, match=r"eve\.md, line 1: the front matter is never closed"):
        find_definition(tmp_path, "eve")
    save(tmp_path / ".claude/agents/01-review.md", "---\nname: rev\ntools: Read\nmaxTurns: many\n---\n")
    with pytest.raises(ClawsError, match=r"01-review\.md, line 4"):
        find_definition(tmp_path, "rev")

    save(home / "dotfiles/deep/cy.md", "From a link")
    (home / ".claude/agents/mine").symlink_to(home / "dotfiles")
    assert find_definition(tmp_path, "cy").instructions == "From a link"


@pytest.mark.parametrize(
    ("line", "field", "value"),
    [
        ("tools: Read Grep, Bash(git diff *) mcp__a__*", "tools", ("Read", "Grep", "Bash(git diff *)", "mcp__a__*")),
        ("tools:\n- Read, Task(a, b)\n- Bash(echo $(date) x)", "tools", ("Read", "Task(a, b)", "Bash(echo $(date) x)")),
        ("tools: All tools", "tools", None),
        ("disallowedTools: Write Edit", "disallowed_tools", ("Write", "Edit")),
        ("description: [beta]", "description", "[beta]"),
        ("description:\n  Use when: it is done\ncolor: red", "description", "Use when: it is done"),
        ("model: Sonnet[1m]", "model", "sonnet"),
        ("model: opusplan", "model", "opus"),
        ("model: default", "model", "inherit"),
    ],
)
def test_front_matter_as_claude_code_reads_it(tmp_path, line, field, value):
    save(tmp_path / ".claude/agents/ann.md", f"---\n{line}\n---\n")
    assert getattr(find_definition(tmp_path, "ann"), field) == value


def test_instructions_import_only_the_workspaces_markdown_that_the_agent_may_see(tmp_path):
    shop = tmp_path / "shop"
    unwanted = "@../out.md @link.md @.env @env.md @secret.md @gone.md `@code.md` me@code.md\n```\n@code.md\n```"
    save(shop / "CLAUDE.md", f"@AGENTS.md\nSee @docs/a.md. {unwanted}")
    save(shop / "docs/a.md", "@b.md @../CLAUDE.md")
    for name in ("AGENTS.md", ".claude/CLAUDE.md", "docs/b.md", "../out.md", "../key", ".env", "secret.md", "code.md"):
        save(shop / name, f"Text of {name}")
    (shop / "link.md").symlink_to("../out.md")
    (shop / "env.md").symlink_to(".env")

    def headings():
        return re.findall("^# (.*)", project_instructions(shop, lambda path: path.name != "secret.md"), re.MULTILINE)

    assert headings() == ["AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "docs/a.md", "docs/b.md"]
    (shop / "AGENTS.md").unlink()
    (shop / "AGENTS.md").symlink_to("../key")
    assert "AGENTS.md" not in headings()


def test_other_programs_names_for_our_tools():
    for theirs, ours in [
        ("Task", "SubagentSpawn"),
        ("Agent", "SubagentSpawn"),
        ("sessions_spawn", "SubagentSpawn"),
        ("sessions_send", "SendMessage"),
        ("TaskCreate", "TeamTaskCreate"),
        ("team_status", "TeamStatus"),
        ("MultiEdit", "Edit"),
    ]:
        assert [tool.name for tool in registry.BUILT_IN if same_tool(theirs, tool.name)] == [ours]
    assert same_tool("mcp__notes", "mcp__notes__add") and same_tool("mcp__notes__*", "mcp__notes__add")
    assert not same_tool("mcp__note", "mcp__notes__add")
    create = next(tool for tool in registry.BUILT_IN if tool.name == "TeamTaskCreate")
    assert create.input_type.parse({"subject": "a", "description": "b", "blockedBy": [1]}).blocked_by == ["1"]


def test_a_definition_chooses_among_mcp_servers_and_brings_its_own(tmp_path):
    save(mcp_servers.user_file(), json.dumps({"mcpServers": {"mine": {"command": "a"}, "other": {"command": "b"}}}))
    save(tmp_path / ".mcp.json", json.dumps({"web": {"url": "http://127.0.0.1:1"}, "off": {"disabled": True}}))
    save(tmp_path / ".claude/agents/ann.md", "---\nmcpServers:\n- mine\n- gone\n- own: {command: c}\n---\n")

    users, projects, problems = mcp_servers.servers_for(tmp_path, find_definition(tmp_path, "ann"))
    assert (list(users), list(projects)) == (["mine"], ["own"]) and "gone, which is not set up" in problems[0]
    users, projects, problems = mcp_servers.servers_for(tmp_path, find_definition(tmp_path, "bob"))
    assert (list(users), projects["web"].transport, problems) == (["mine", "other"], "http", [])
    assert list(mcp_servers.project_servers(tmp_path)) == ["web", "own (of ann)"]


def test_external_agents_add_to_ours_and_change_them(monkeypatch, tmp_path):
    for name in ("gemini", "my-agent"):
        (tmp_path / name).touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    entries = {"gemini": {"env": {"A": 1}, "mode": "plan"}, "mine": {"command": "my-agent", "args": "acp 'a b'"}}
    chosen = settings.combine(settings.flag_layer({"externalAgents": entries}))
    assert external_agents.installed(chosen) == ["agent/gemini", "agent/mine"]
    gemini = external_agents.find(chosen, "agent/gemini-cli")
    assert (gemini.program.args, gemini.program.env, gemini.asking_mode) == (("--acp",), {"A": "1"}, "plan")
    assert external_agents.find(chosen, "agent/mine").program.args == ("acp", "a b")
