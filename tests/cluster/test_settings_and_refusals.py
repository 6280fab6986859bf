"""What needs no running cluster: the settings, the certificates, and what is kept from workers and agents."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from claws_tui.config.cluster_settings import cluster_folder, full_address
from claws_tui.config.names import USER
from claws_tui.errors import ClawsError
from claws_tui.shell import sandbox
from claws_tui.team.checks import run, shipment
from claws_tui.team.core.settings import settings_for
from claws_tui.team.execution import commands
from claws_tui.team.execution.commands import DEFAULT_SANDBOX, NO_PROGRESS
from tests.harness import NOWHERE, require, use
from tests.team.shop import commit, settings


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("build1", "tls://build1:8786"),
        ("TLS://Build1:9000/", "tls://build1:9000"),
        ("tcp://localhost", "tcp://localhost:8786"),
        ("tcp://[::1]:9000", "tcp://[::1]:9000"),
    ],
)
def test_an_address_is_completed(written, meant):
    assert full_address(written) == meant


@pytest.mark.parametrize(
    "written", ["tcp://10.77.0.1:1", "tcp://127.0.0.1.example.com", "ws://a", ":8786", "a:99999", "0.0.0.0", "a b"]
)
def test_a_bad_address_and_plain_tcp_off_loopback_are_refused(written):
    with pytest.raises(ValueError, match="must"):
        full_address(written)


def test_a_repositorys_scheduler_needs_trust(team, ask):
    (team.workspace / ".thclaws/settings.json").write_text(json.dumps({"cluster": {"scheduler": "127.0.0.1:9"}}))
    assert ask("cluster", "status")["scheduler"] is None
    ask("trust")
    assert settings_for(team).cluster_scheduler == "tls://127.0.0.1:9"
    check = run.run_on_commit(team, USER, "HEAD", "true", "it", NO_PROGRESS)
    assert check.ok and "`claws cluster certs` makes it" in str(check)


def test_certificates_are_private_and_replaced_only_by_force(team, ask):
    folder = Path(ask("cluster", "certs")["folder"])
    before = (folder / "client.pem").read_text()
    assert {each.stat().st_mode & 0o777 for each in folder.iterdir()} == {0o600}
    assert "--force" in ask("cluster", "certs", fails=True) and (folder / "client.pem").read_text() == before
    ask("cluster", "certs", "--force")
    assert (folder / "client.pem").read_text() != before
    settings(cluster={"certificates": str(team.workspace / "keys")})
    assert "where agents work" in ask("cluster", "certs", fails=True)


def test_neither_commands_nor_file_tools_reach_the_keys(claws, model, team):
    require(sandbox.can_hide(sandbox.available()), "bubblewrap does not work here")
    claws("cluster", "certs")
    key = cluster_folder() / "client.pem"
    (team.workspace / "link").symlink_to(key)
    assert not commands.run(team, "alice", f"cat {key}", team.workspace).ok

    reads = [use("Read", file_path=str(key)), use("Read", file_path="link")]
    model.script("lead", [*reads, use("Grep", pattern="KEY", path=str(key.parent)), use("Grep", pattern="KEY")])
    claws("send", "lead", "Look")
    results = model.request("lead", 2).results
    assert len(results) == 4 and not [each for each in results if "PRIVATE KEY" in each]


@pytest.mark.parametrize(
    ("files", "why"),
    [
        ({".gitmodules": ""}, "submodules"),
        ({"art/.gitattributes": "*.png filter=lfs\n"}, "Git LFS"),
        # It is still in the history.
        ({"plans.txt": None}, "classified files that cluster.send does not name: plans.txt"),
    ],
)
def test_what_cannot_be_sent_stays_here(shop, files, why):
    commit(shop.root, {"plans.txt": "secret"})
    commit(shop.root, files)
    settings(classification={"paths": {"plans.txt": "internal"}})
    with pytest.raises(shipment.StaysLocalError, match=why):
        shipment.pack(shop.team, USER, "HEAD", "true", DEFAULT_SANDBOX)


def test_a_path_to_hide_must_not_depend_on_the_working_folder(team):
    settings(cluster={"hide": ["~/.ssh/box", "keys/box"]})
    with pytest.raises(ClawsError, match="must have paths that start with / or ~"):
        settings_for(team)


def test_only_secrets_that_exist_are_hidden(team, home):
    (home / "box").touch()
    settings(cluster={"hide": ["~/box", "~/gone"]})
    assert settings_for(team).cluster_secrets() == [home / "box"]


def test_a_scheduler_that_only_hangs_up_has_refused_the_certificate_if_there_is_one():
    # A real scheduler loses its TLS alert only now and then. Dask is kept out of the tests' own process.
    code = """
import sys
from claws_tui.cluster.on_dask.relay import Relay
error = OSError("Timed out trying to connect")
error.__cause__ = ConnectionResetError(104, "Connection reset by peer")
for address in sys.argv[1:]:
    print(Relay(address, None)._explain(error, was_connected=False))
"""
    addresses = [NOWHERE.replace("http", scheme) for scheme in ("tls", "tcp")]
    tls, tcp = subprocess.check_output([sys.executable, "-c", code, *addresses], text=True).splitlines()
    assert "certificates do not match" in tls and "does not answer" in tcp


def test_doctor_says_that_no_cluster_is_set(claws):
    (finding,) = (each for each in claws.json("doctor", status=None) if each["check"] == "cluster")
    assert finding["status"] == "ok" and "checks run on this machine" in finding["message"]
