"""Files as people save them: the same result, or a message with the file, the line and the cause."""

import codecs
import json
import time

import pytest

from claws_tui.config import settings
from claws_tui.config.definitions import find_definition
from claws_tui.config.instructions import project_instructions
from claws_tui.config.mcp_servers import read_servers
from claws_tui.config.skills import load_skills
from claws_tui.config.team_files import MemberSpec, read_team_file
from claws_tui.errors import ClawsError

WAYS = {
    "plain": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "utf-16-no-bom": lambda text: text.encode("utf-16-le"),
    "cp1252": lambda text: text.encode("cp1252"),
    "blank-lines": lambda text: f"\n \n{text}\n\n".encode(),
    "no-break-spaces": lambda text: text.replace(" ", "\xa0").encode(),
}
TEAMS = {
    "team.toml": 'Name = "shop"\ntask = "A café"\nidleTimeoutSeconds = "90"\n'
    '[[members]]\nrole = "boss"\ndescription = "Leads"\nisLead = "True"\n'
    '[[members]]\nrole = "no"\ndescription = "Codes"\nISOLATION = "Worktree"\nmodel = "Opus"\n',
    "team.yaml": "name: shop\ntask: A café\nidle-timeout-seconds: 90\nmembers:\n"
    "- {role: boss, description: Leads, is_lead: yes}\n"
    "- {role: no, description: Codes, isolation: worktree, model: opus}\n",
    "team.json": '{"name": "shop", "task": "A café", "idle_timeout_seconds": 90.0, "members": [ // two\n'
    '{"role": "boss", "description": "Leads", "is_lead": true},\n'
    '{"role": "no", "description": "Codes", "isolation": "worktree", "model": "opus", "other": 1},]}\n',
}


def read_settings(path):
    return settings.combine(settings.read_layer(path))


@pytest.mark.parametrize("way", WAYS)
def test_however_a_file_is_saved_it_means_the_same(tmp_path, way):
    def save(name, text):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(WAYS[way](text))
        return path

    written = '{\n"max_tokens": "900", /* less */ "AutoMerge": "TRUE", "verify": "make café // all",\n'
    written += '"permissions": {"default_mode": "accept_edits", "deny": ["Bash(rm *)\\u0000",],},\n}'
    chosen = read_settings(save("settings.json", written))
    assert (chosen.max_tokens, chosen.auto_merge, chosen.verify) == (900, True, "make café // all")
    assert (chosen.permission_mode, chosen.deny, chosen.warnings) == ("acceptEdits", ("Bash(rm *)",), ())

    save(".claude/agents/ann.md", '---\nMax_Turns: "7"\ntools: Read, Grep\npermission-mode: Plan\n---\nA café\nor two')
    ann = find_definition(tmp_path, "ann")
    assert (ann.max_turns, ann.tools, ann.permission_mode) == (7, ("Read", "Grep"), "plan")
    assert ann.instructions == "A café\nor two"

    save(".claude/skills/brew/SKILL.md", "---\nDescription: Café: how to\n---\nGrind")
    assert load_skills(tmp_path)[0]["brew"].description == "Café: how to"
    save("AGENTS.md", "A café\nor two")
    assert project_instructions(tmp_path) == "# AGENTS.md\n\nA café\nor two"
    servers, problems = read_servers(save(".mcp.json", '{"MCP_Servers": {"a": {"Command": "café", "args": [80]}}}'))
    assert (str(servers["a"]), problems) == ("'café' 80", [])

    for name, text in TEAMS.items():
        team = read_team_file(save(name, text))
        assert (team.name, team.task, team.idle_timeout_seconds, team.lead.name) == ("shop", "A café", 90, "boss")
        assert team.members == (MemberSpec("no", "Codes", model="opus", isolation="worktree"),)


START = "name: shop\ntask: Go\nmembers:\n- role: boss\n  description: Leads\n  is_lead: true\n  isolation: shared\n"
MISTAKES = [
    ("settings.json", '{\n"model": "opus"\n"verify": "x"}', "line 3: not valid JSON"),
    ("settings.json", "{\n“model”: 1}", "line 2: not valid JSON .* found '“'"),
    ("settings.json", "```json\n{}\n```", "line 1: this is a Markdown code fence"),
    ("settings.json", '{"budgetUsd": 1,\n"budgetUsd": 2}', "line 2: 'budgetUsd' is given twice"),
    ("settings.json", '{"budgetUsd": 1,\n"budget_usd": 2}', "line 2: 'budget_usd' is also given as 'budgetUsd'"),
    ("settings.json", '{\n"budgetUsd": "1,500"}', "line 2: 'budgetUsd' must be a number"),
    ("settings.json", '{\n"budgetUsd": NaN}', "line 2: 'budgetUsd' must be a number"),
    ("settings.json", '{"subagents":\n{"maxSpawnDepth": 6}}', "line 2: .* from 1 to 5"),
    ("settings.json", '{\n"autoMerge": "maybe"}', "line 2: 'autoMerge' must be true or false"),
    ("team.yaml", START + "- role: ann\n  description: Codes\n  isolation: tree\n", "line 10: .* one of worktree"),
    ("team.yaml", START + "- role: ann\n", "line 8: 'description' is required"),
    ("team.yaml", START + "- role: ann\n  description: Codes\n  isolaton: worktree", "line 10: .* Write 'isolation'"),
    ("team.yaml", START + "- role: a b\n  description: Codes\n", "line 8: 'a b' is not a valid teammate name"),
    ("team.yaml", START + "- role: Boss\n  description: Codes\n", "'Boss' is used twice"),
    ("team.yaml", START + "description: \x1b[32mgreen\n", "line 8: remove the control character U\\+001B"),
    ("team.yaml", "", "'name' is required"),
    ("team.json", '{"name": "shop\\u0000"}', r"line 1: 'shop\\x00' is not a valid team name"),
    ("team.toml", 'name = "shop"\ntask = Go', "not valid TOML.*line 2"),
]


def read(path, text):
    path.write_text(text)
    return read_settings(path) if path.name == "settings.json" else read_team_file(path)


@pytest.mark.parametrize(("name", "text", "message"), MISTAKES)
def test_a_mistake_is_named_with_its_place(tmp_path, name, text, message):
    with pytest.raises(ClawsError, match=message) as raised:
        read(tmp_path / name, text)
    assert str(raised.value).startswith(str(tmp_path / name))


def test_what_is_past_a_limit_is_refused_quickly(tmp_path):
    laughs = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(30))
    start = time.process_time()
    for name, text, message in [
        ("settings.json", json.dumps({"verify": "x" * 2**20}), "limit of 1 MB"),
        ("settings.json", "[" * 500_000, "32 levels"),
        ("settings.json", '{"a": "' + '\\"' * 400_000, "not valid JSON"),
        ("settings.json", '{"maxTokens": ' + "9" * 500_000 + "}", "number is too long"),
        ("team.toml", "a = " + "[" * 500_000, "32 levels"),
        ("team.yaml", "[" * 500_000, "32 levels|nesting depth"),
        ("team.yaml", "[" * 40 + "]" * 40, "32 levels"),
        ("team.yaml", laughs, "more than 100 YAML aliases"),
    ]:
        with pytest.raises(ClawsError, match=message):
            read(tmp_path / name, text)
    assert time.process_time() - start < 5


def test_only_a_near_miss_of_our_settings_gets_a_warning(tmp_path):
    text = '{"guiScale": 2,\n"maxTokns": 5,\n"subagents": {"maxConcurent": 2}}'
    first, second = read(tmp_path / "settings.json", text).warnings
    assert first.endswith("line 2: 'maxTokns' is ignored. Did you mean 'maxTokens'?")
    assert second.endswith("line 3: 'maxConcurent' is ignored. Did you mean 'maxConcurrent'?")
