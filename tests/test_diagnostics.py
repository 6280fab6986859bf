"""The diagnostic log: what goes in, what stays out, and how large it gets."""

import os

from claws_tui import diagnostics, log_file
from claws_tui.errors import ClawsError, explain


def raised(error):
    try:
        raise error
    except Exception as caught:
        return caught


def logs():
    return sorted(diagnostics.log_folder().glob("*"))


def test_a_bug_is_called_one_and_its_traceback_is_logged():
    said = explain(raised(KeyError("x")))
    (path,) = logs()
    assert said == f"This is a bug in claws (KeyError: 'x'). The traceback is in {path}"
    assert "in raised" in path.read_text()
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_refusal_or_a_failure_of_the_system_is_no_bug():
    assert explain(ClawsError("No.")) == "No."
    assert explain(FileNotFoundError(2, "No such file", "a.txt")) == "No such file: a.txt"
    assert logs() == []


def test_secrets_stay_out_of_the_log(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "oddly-shaped")
    with diagnostics.log_and_continue("ask", ValueError):
        raise ValueError("oddly-shaped, ghp_0123456789abcdefgh and https://kim:hunter22@example.invalid")
    assert (
        logs()[0]
        .read_text()
        .endswith("Could not ask: ValueError: [redacted], [redacted] and https://kim:[redacted]@example.invalid\n")
    )


def test_a_log_is_bounded_and_old_logs_are_removed():
    diagnostics.log_folder().mkdir(parents=True)
    for number in range(log_file.MAX_FILES + 5):
        (diagnostics.log_folder() / f"2020-{number:03}.log").touch()
    for _ in range(120):
        diagnostics.log_failure("go on", ValueError("x " * 5000))
    assert len(logs()) == log_file.MAX_FILES
    assert sum(path.stat().st_size for path in logs()) <= 2 * log_file.MAX_BYTES


def test_a_fork_has_a_log_of_its_own():
    diagnostics.log_failure("start", ValueError())
    if (child := os.fork()) == 0:
        diagnostics.log_failure("go on", ValueError())
        os._exit(0)
    os.waitpid(child, 0)
    assert {path.stem.rpartition("-")[2] for path in logs()} == {str(os.getpid()), str(child)}


def test_a_log_that_cannot_be_written_fails_nothing(home, capsys):
    (home / ".local").write_text("")
    assert "bug in claws" in explain(raised(KeyError("x")))
    assert capsys.readouterr() == ("", "")
