"""A setting states whether it needs trust, and what a user has trusted stays trusted."""

import hashlib
import json
from dataclasses import dataclass

import pytest

from claws_tui.config import settings
from claws_tui.config.field_reader import FieldReader
from claws_tui.config.setting_spec import declared_in, harmless, setting
from claws_tui.policy import trust
from claws_tui.state import consent

OWN = {
    "review": "user",
    "budgetUsd": 5,
    "allowedTools": ["Read"],
    "classification": {"paths": {"keys/": "RESTRICTED"}, "ceiling": "INTERNAL"},
}
PROJECT = {
    "permissions": {"defaultMode": "auto", "allow": ["Bash(make *)"], "deny": ["Bash(rm *)"]},
    "permissions.additionalDirectories": ["../docs"],
    "claudeCode": False,
    "budgetUsd": 50,
    "prices": {"toy": {"input": 0, "output": 0}},
    "allowedTools": ["Read", "Bash"],
    "hooks": {"Stop": "make lint"},
    "bash": {"sandbox": "off", "sandbox_write_paths": ["/opt"], "pass_env": ["TOKEN"]},
    "bash.sandbox_read_paths": ["~/.aws"],
    "bash.sandbox_allowed_hosts": ["example.com"],
    "cluster": {"scheduler": "tls://box:8786", "certificates": "~/keys", "send": [".env"], "hide": ["~/.ssh/box"]},
    "detect": False,
    "verify": "make test",
    "review": "off",
    "verifyTimeoutSeconds": 5,
    "maxConcurrentChecks": 1,
    "worktree": {"setup": "make"},
    "classification": {"paths": {"keys/": "PUBLIC"}, "ceiling": "RESTRICTED"},
    "externalAgents": {"toy": {"command": "toy"}},
    "providers": {"local": {"api": "chat", "baseUrl": "http://box/v1"}},
}
# Users' consent files hold the digests of lines in exactly this form.
LINES = [
    '.thclaws/settings.json: providers = {"local": {"api": "chat", "baseUrl": "http://box/v1"}}',
    '.thclaws/settings.json: permissions.defaultMode = "auto"',
    '.thclaws/settings.json: permissions.allow = ["Bash(make *)"]',
    '.thclaws/settings.json: permissions.additionalDirectories = ["../docs"]',
    ".thclaws/settings.json: claudeCode = false",
    '.thclaws/settings.json: allowedTools = ["Read", "Bash"]',
    '.thclaws/settings.json: hooks = {"Stop": "make lint"}',
    '.thclaws/settings.json: bash.sandbox = "off"',
    '.thclaws/settings.json: bash.sandbox_write_paths = ["/opt"]',
    '.thclaws/settings.json: bash.sandbox_read_paths = ["~/.aws"]',
    '.thclaws/settings.json: bash.sandbox_allowed_hosts = ["example.com"]',
    '.thclaws/settings.json: cluster.scheduler = "tls://box:8786"',
    '.thclaws/settings.json: cluster.certificates = "~/keys"',
    '.thclaws/settings.json: cluster.send = [".env"]',
    '.thclaws/settings.json: cluster.hide = ["~/.ssh/box"]',
    ".thclaws/settings.json: budgetUsd = 50.0",
    '.thclaws/settings.json: prices = {"toy": {"input": 0.0, "output": 0.0, "cache_read": 0.0, "cache_write": 0.0}}',
    '.thclaws/settings.json: bash.pass_env = ["TOKEN"]',
    '.thclaws/settings.json: verify = "make test"',
    '.thclaws/settings.json: review = "off"',
    '.thclaws/settings.json: worktree.setup = "make"',
    '.thclaws/settings.json: classification.paths = {"keys/": "PUBLIC"}',
    '.thclaws/settings.json: classification.ceiling = "RESTRICTED"',
    '.thclaws/settings.json: externalAgents = {"toy": {"command": "toy"}}',
]


def test_a_setting_must_state_its_trust():
    with pytest.raises(TypeError, match="trust"):
        setting("newKey", None, FieldReader.text)


def test_a_field_must_be_declared():
    @dataclass
    class Forgetful:
        new_key: str = ""

    with pytest.raises(TypeError, match="new_key"):
        declared_in(Forgetful)


def test_each_setting_that_can_need_trust_has_its_line():
    lines = trust.in_settings(settings.flag_layer(PROJECT), settings.flag_layer(OWN))
    assert sorted(lines.values()) == sorted(LINES)
    assert set(lines) == {name for name, declared in settings.DECLARED.items() if declared.trust is not harmless}


def test_a_stored_consent_file_is_honoured(tmp_path, monkeypatch):
    def digest(text):
        return hashlib.sha256(text.encode()).hexdigest()

    monkeypatch.setenv("HOME", str(tmp_path))
    workspace = tmp_path / "project"
    path = tmp_path / ".config/thclaws/consent" / digest(str(workspace))[:16] / "trusted.json"
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps([digest(line) for line in LINES[1:]]))
    assert consent.untrusted(workspace, LINES) == LINES[:1]


def test_layers_merge_as_declared():
    own = {"model": "opus", "permissions": {"deny": ["A"]}, "keys": {"a": "1", "b": "2"}, "subagents.tools.deny": "X"}
    project = {"model": "haiku", "permissions": {"deny": ["B"]}, "keys": {"b": "3"}, "subagents.tools.deny": "Y"}
    merged = settings.combine(settings.flag_layer(own), settings.flag_layer(project))
    assert merged.model == "haiku"
    assert merged.deny == ("A", "B")
    assert merged.keys == {"a": "1", "b": "3"}
    assert merged.subagents.tools_deny == ("X", "Y")


def test_spaces_part_the_tools_in_every_list_of_them():
    keys = ("allowedTools", "disallowedTools", "subagents.tools.allow", "subagents.tools.deny")
    read = settings.combine(settings.flag_layer(dict.fromkeys(keys, "Write Bash(git push *)")))
    lists = {read.allowed_tools, read.disallowed_tools, read.subagents.tools_allow, read.subagents.tools_deny}
    assert lists == {("Write", "Bash(git push *)")}
