"""How a log's events fold and restyle it."""

import json
import random
import time

import pytest
from rich.cells import cell_len

from claws_tui.agent.core.output_log import OutputLog
from claws_tui.state import log_events
from claws_tui.state.log_events import Outcome
from claws_tui.terminal import pages
from claws_tui.terminal.search import Hit, find
from claws_tui.terminal.tail import Tail
from tests.terminal import samples
from tests.terminal.samples import call
from tests.terminal.test_drawing import append, opened, random_log, rows


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 100.0)
    return tmp_path / "output.log"


@pytest.fixture
def log(path):
    return OutputLog(path)


def shown(path, width=60, height=200):
    return rows(opened(path, width, height))


def numbered(number, word="line"):
    return "".join(f"{word} {each}\n" for each in range(number))


def test_a_call_shows_its_last_lines_while_it_runs_and_then_folds(path, log, monkeypatch):
    viewport = opened(path)
    logged = log.tool("Bash make")
    log.output(numbered(2000).encode() + b" 5%\r50%")
    assert rows(viewport) == ["● Bash make", *(f"  line {number}" for number in range(1996, 2000)), "  50%"]
    monkeypatch.setattr(time, "time", lambda: 102.5)
    log.end_call(logged, Outcome.OK)
    assert rows(viewport) == ["✓ Bash make · 2001 lines · 2.5s"]


@pytest.mark.parametrize(
    ("output", "kept"),
    [
        (samples.PYTEST, ["E       assert 1200 == 1190", "FAILED tests/test_orders.py::test_total", "1 failed, 41"]),
        (f"error[E0308]: mismatched types\n --> src/a.rs:4:5\n{numbered(30)}", ["E0308", "src/a.rs:4:5", "line 29"]),
        (f"{numbered(9)}src/a.ts(3,1): error TS2304: no 'x'\n{numbered(9)}", ["TS2304", "line 8"]),
        (numbered(30), [f"line {number}" for number in range(24, 30)]),
    ],
    ids=["pytest", "cargo", "tsc", "no cause"],
)
def test_a_failure_keeps_the_lines_that_matter(path, log, output, kept):
    call(log, "Bash check", output, Outcome.FAILED)
    headline, *lines, verdict, hidden = shown(path, 100)
    assert (headline, verdict) == ("✗ Bash check · 0ms", "  [exit status 1]")
    assert len(lines) == len(kept) and all(text in line for text, line in zip(kept, lines, strict=True))
    assert hidden.endswith("more lines")


def test_an_edit_is_a_numbered_diff_in_color_and_notices_are_not_folded(path, log):
    logged = log.tool("Edit a.py")
    log.problem("Waiting for permission (a1). Edit a.py")
    log.diff("x = 1\ndef f():\n    return 1\n", "x = 1\ndef f():\n    return 2\n" + numbered(20, "#"))
    log.problem("A PostToolUse hook objects: no")
    log.end_call(logged, Outcome.OK)
    viewport = opened(path, height=20)
    lines = rows(viewport)
    assert lines[:4] == ["✓ Edit a.py · +21 −1 · 0ms", "  3 -     return 1", "  3 +     return 2", "  4 + # 0"]
    assert lines[-2:] == ["  and 14 more changed lines", "A PostToolUse hook objects: no"]
    style = next(style for text, style in viewport.rows()[2].line.spans if text == "return")
    assert (style.shade, style.tint) == ("agent-purple", "added")
    viewport = opened(path, height=30)
    viewport.toggle_all()
    assert rows(viewport)[-2:] == ["  23 + # 19", "A PostToolUse hook objects: no"]


def test_a_reply_is_rendered_for_the_width(path, log):
    log.words(samples.REPLY)
    viewport = opened(path, 100, 100)
    wide = rows(viewport)
    assert (
        wide[2] == "I added GET /orders with cursor paging; see the RFC (https://example.com/rfc/12) and the old draft."
    )
    assert [cell.strip() for cell in wide[7].split("│")] == [
        "GET /orders/{id}",
        "Totals now count quantities",
        "3",
        "中",
    ]
    assert {"   ☑ on staging", "def total(order: Order) -> int:", "    # In cents."} <= set(wide)
    assert not any(mark in row for row in wide for mark in ("```", "**", "| "))
    viewport.width = 30
    assert {"• GET /orders/{id}", "  Tests: 3"} <= set(rows(viewport))


def test_thinking_and_long_messages_fold(path, log):
    log.prompt("Short\nenough")
    log.prompt(numbered(40))
    log.prompt("word " * 500)
    log.thinking("First thoughts.\n" + numbered(30))
    assert shown(path, 20) == [
        *("❯ Short", "  enough", "❯ line 0", "  line 1", "  line 2", "  line 3", "  … 36 more lines"),
        *("❯ word word word", *["  word word word"] * 3, "  … more", "∴ Thinking…", "  line 29"),
    ]
    log.words("So.")
    assert shown(path, 24)[-2:] == ["∴ First thoughts.… · 0ms", "So."]


@pytest.mark.parametrize("length", [30, 30_000])
def test_search_finds_folded_text_and_unfolds_only_that(path, log, length):
    call(log, "Bash one", numbered(length, "first"))
    call(log, "Bash two", numbered(length, "second"))
    viewport = opened(path, height=5)
    hit = find(path, f"first {length - 10}", Hit(path.stat().st_size, 0, 0), older=True)
    place = viewport.go_to(hit)
    assert viewport.line(place.row).text == f"  first {length - 10}"
    assert f"  first {length - 10}" in rows(viewport)
    viewport.follow()
    assert [row[:10] for row in rows(viewport)] == ["✓ Bash one", "✓ Bash two"]


def test_an_unfolded_long_call_gets_its_outcome(path, log):
    logged = log.tool("Bash make")
    log.output(numbered(5000).encode())
    viewport = opened(path, height=3)
    viewport.toggle(0)
    assert rows(viewport) == ["● Bash make", "  line 0", "  line 1"]
    log.end_call(logged, Outcome.FAILED)
    assert rows(viewport) == ["✗ Bash make · 0ms", "  line 0", "  line 1"]


def test_calls_that_overlap_each_get_their_own_output(path, log):
    first, second = (log.tool(f"Bash {name}", may_overlap=True) for name in ("first", "second"))
    log.resume_call(first)
    log.output(b"it broke\n")
    log.end_call(first, Outcome.FAILED)
    log.resume_call(second)
    assert shown(path) == ["✗ Bash first · 0ms", "  it broke", "● Bash second"]
    log.end_call(second, Outcome.OK)
    assert shown(path)[-1] == "✓ Bash second · 0ms"
    assert [line.text for line in Tail(path).rest()] == ["▸ Bash first", "▸ Bash second", "  it broke"]


def test_a_crash_in_mid_call_and_in_mid_event(path, log):
    log.tool("Bash make")
    log.output(b"half a li")
    append(log_events.path_beside(path), '{"type": "end", "off')
    viewport = opened(path)
    viewport.conversation.is_live = False
    assert rows(viewport) == ["⊘ Bash make · cut off", "  half a li"]
    restarted = OutputLog(path)
    restarted.recover()
    restarted.problem("It was cut off.")
    call(restarted, "Read a")
    assert shown(path) == ["⊘ Bash make · cut off", "  half a li", "It was cut off.", "✓ Read a · 0ms"]


@pytest.mark.parametrize("how", ["truncated", "replaced", "its end lost"])
def test_events_for_bytes_that_are_gone_are_not_applied(path, log, how):
    call(log, "Bash kept", "a\n")
    size = path.stat().st_size
    for _ in range(20):
        call(log, "Bash old", numbered(10))
    viewport = opened(path, height=500)
    if how == "replaced":
        path.unlink()
        log = OutputLog(path)
    path.write_bytes(path.read_bytes()[: size if how == "its end lost" else 0])
    append(path, numbered(400, "foreign"))
    assert rows(viewport)[-400:] == numbered(400, "foreign").splitlines()
    call(log, "Bash new", numbered(10))
    kept = ["✓ Bash kept · 1 line · 0ms"] * (how == "its end lost")
    assert shown(path, height=500) == [*kept, *numbered(400, "foreign").splitlines(), "✓ Bash new · 10 lines · 0ms"]


def test_events_hold_no_text_and_are_private(path, log):
    samples.conversation(log)
    events = log_events.path_beside(path)
    values = [value for line in events.read_text().splitlines() for value in json.loads(line).values()]
    assert {value for value in values if isinstance(value, str)} <= {*log_events.EventType, *Outcome}
    assert events.stat().st_mode & 0o777 == 0o600


def test_little_is_read_of_many_events_and_of_a_huge_call(path, log, monkeypatch):
    for number in range(3000):
        call(log, f"Read {number}")
    logged = log.tool("Bash huge")
    with path.open("r+b") as file:
        file.truncate(1024**3)
    log.output(b"\nthe end\n")
    log.end_call(logged, Outcome.OK)
    sizes, pread = [], pages.os.pread
    monkeypatch.setattr(pages.os, "pread", lambda *at: sizes.append(len(data := pread(*at))) or data)
    viewport = opened(path, height=3)
    assert rows(viewport) == ["✓ Read 2998 · 0ms", "✓ Read 2999 · 0ms", "✓ Bash huge · 1073.7 MB · 0ms"]
    viewport.go_to_start()
    assert rows(viewport)[0] == "✓ Read 0 · 0ms"
    assert sum(sizes) < log_events.path_beside(path).stat().st_size
    for _ in range(30):
        viewport.scroll(50)
    assert rows(viewport)[0] == "✓ Read 1500 · 0ms"


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.slow
def test_a_pane_that_followed_shows_what_a_new_one_does(path, log, seed):
    chance = random.Random(seed)
    size = (chance.choice([3, 20, 80]), chance.choice([1, 10, 50]))
    viewport, reader = opened(path, *size), opened(path, *size)
    for _ in range(25):
        text = chance.choice([samples.REPLY * chance.choice([1, 40]), random_log(chance).decode(errors="replace")])
        text = text[: chance.randrange(len(text))]
        logged = log.tool("Bash x.py", may_overlap=True) if chance.random() < 0.5 else None
        chance.choice([log.words, log.thinking, log.prompt, log.problem, lambda each: log.output(each.encode())])(text)
        rows(viewport)
        if logged and chance.random() < 0.8:
            log.end_call(logged, chance.choice([Outcome.OK, Outcome.FAILED]))
        reader.scroll(chance.randint(-80, 80))
        if chance.random() < 0.3:
            reader.toggle_all()
        elif reader.rows() and (fold := reader.fold_at(reader.rows()[0].row)) is not None:
            reader.toggle(fold)
        assert all(cell_len(row) <= size[0] for row in rows(reader))
    log.prompt("Done")
    assert rows(viewport) == shown(path, *size)
    events = log_events.path_beside(path)
    events.write_bytes(b"".join(chance.sample([*events.read_bytes().splitlines(True), b"\0" * 9000, b"[]\n"], 12)))
    assert shown(path, *size)


def test_a_rule_in_a_failure_is_made_short_and_not_wrapped(path, log):
    call(log, "Bash pytest", f"{'=' * 30} 1 failed in 0.12s {'=' * 30}\n", Outcome.FAILED)
    assert shown(path, 60)[1:] == ["  == 1 failed in 0.12s ==", "  [exit status 1]"]
