"""The review screen."""

import os

import pytest

from claws_tui.repo import diffs
from claws_tui.team.merge import merging
from claws_tui.team.status.team_view import OwnTeam
from claws_tui.ui.app.workstation import Workstation
from claws_tui.ui.screens.review import highlight as highlighting
from claws_tui.ui.screens.review.screen import ReviewScreen
from tests.harness import git
from tests.team.shop import commit, head, settings, state_of, write
from tests.ui.stage import Desk, workstation

ORDERS = '''"""Orders."""


def total(order):
    # In cents.
    return sum(line.price for line in order.lines)


def is_free(order):
    return total(order) == 0
'''
CHANGED = ORDERS.replace("line.price for", "line.price * line.quantity for") + '\n\nCURRENCY = "EUR"\nLIMIT = 50\n'


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def steady(monkeypatch):
    """Commit ids, and what the header says of this machine, are the same everywhere."""
    for name in ("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"):
        monkeypatch.setenv(name, "2026-06-01T12:00:00Z")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "not-a-key")
    monkeypatch.setattr("claws_tui.shell.sandbox.available", lambda: "bubblewrap")


@pytest.fixture
def alice(shop):
    commit(shop.root, {"shop/orders.py": ORDERS})
    return shop.branch("alice", {"shop/orders.py": CHANGED}, "Count quantities")


async def open_review(desk, team, name, *texts):
    await desk.app.push_screen(screen := ReviewScreen(team, name))
    await desk.see(*texts)
    await desk.still()
    return screen


async def go_to(desk, screen, text):
    lines = (row.lines for row in screen.diff.items)
    screen.diff.move_to(next(at for at, each in enumerate(lines) if any(s and text in s[0].text for s in each)))
    await desk.pilot.pause()


@pytest.mark.parametrize(("size", "keys"), [((80, 24), []), ((200, 50), ["v"])], ids=["unified", "side-by-side"])
def test_how_it_looks(shop, alice, snap_compare, size, keys):
    settings(verify="echo 'FAILED test_total - assert 250 == 500'; false")
    git(alice, "mv", "app.txt", "shop/app.txt")
    git(alice, "commit", "--quiet", "-m", "Move the app")
    commit(alice, {"logo.png": b"\x89PNG\0"}, "Add a logo")
    write(alice, {"notes.md": "# Notes\n"})
    shop.merge()
    shop.branch("bob", {"b.txt": "b\n"})

    async def prepare(pilot):
        await (desk := Desk(pilot)).ready()
        await open_review(desk, shop.team, None, "Count quantities")
        await desk.press(*keys)
        await desk.still()

    assert snap_compare(Workstation(OwnTeam(shop.team)), terminal_size=size, run_before=prepare)


@pytest.mark.anyio
async def test_comments_go_as_one_message_and_one_key_merges_what_is_shown(shop, alice):
    async with workstation(shop.team) as desk:
        await desk.press("escape", "g")
        await desk.see("No conflict with main", "line.quantity")
        screen = desk.app.screen
        for line, text in (("LIMIT", "Why [b]50?"), ("line.price for", "This was right.")):
            await go_to(desk, screen, line)
            await desk.press("c")
            await desk.type(text)
            await desk.press("enter")
            await desk.see(f"┃ {text}")
        write(alice, {"shop/orders.py": "# Shop\n" + CHANGED.replace("LIMIT = 50\n", "")})
        git(alice, "commit", "--quiet", "--all", "-m", "Drop the limit")
        desk.app.reload_team()
        await desk.see("has new commits, r shows them")
        await desk.press("r")
        await desk.see("Drop the limit", "orders.py:14 is no longer in the diff", "┃ Why [b]50?", "┃ This was right.")
        commit(alice, {"shop/orders.py": "# Shop\n" + CHANGED}, "Keep the limit")
        await desk.press("r")
        await desk.see("Keep the limit")
        await desk.lose("no longer in the diff")
        await desk.press("v", "escape")
        await desk.see("2 comments not sent yet")
        await desk.press("escape", "s")
        await desk.see("Sent 2 review comments")
        assert shop.mail("alice") == [
            "2 review comments on team/alice. Deal with each, then commit.\n\n"
            "shop/orders.py:6 (a line that you removed)\n> return sum(line.price for line in order.lines)\n"
            "This was right.\n\nshop/orders.py:15\n> LIMIT = 50\nWhy [b]50?"
        ]

        reviewed = head(alice)
        commit(alice, {"unseen.txt": "u\n"}, "Not reviewed")
        await desk.press("M")
        await desk.see("merged 3 commits", "Not reviewed")
        assert head(shop.root, "HEAD^2") == reviewed

        await desk.press("u")
        await desk.see("Undo this?")
        shop.branch("bob", {"b.txt": "b\n"})
        merging.merge(shop.team, "user", ["bob"])
        await desk.press("y")
        await desk.see("nothing was undone")

        await desk.press("home", "c")
        await desk.type("Drop this.")
        await desk.press("enter")
        await desk.see("1 comment to send")
        await desk.press("escape", "enter")
        await desk.until(lambda: desk.on_main)
        assert "unseen.txt:1" in shop.mail("alice")[1]


@pytest.mark.anyio
async def test_a_huge_diff_a_binary_a_rename_and_odd_names_all_display(shop, alice, monkeypatch):
    odd = os.fsdecode(b"[red]a\nb\x1b[2J\xff.py")
    git(alice, "mv", "app.txt", "moved.txt")
    git(alice, "commit", "--quiet", "-m", "Move [/]")
    huge = "".join(f"value_{number} = {number}\n" for number in range(10_000))
    commit(alice, {"長" * 60 + "_end.md": "x\n"})
    commit(alice, {"zz.py": huge, "logo.png": b"\0\1", odd: "x = '\x1b]0;\u202e[/]'" + " " * 70 + "# far right\n"})
    shop.branch("bob", {"README.md": "bob's\n"})
    commit(shop.root, {"README.md": "the user's\n"})
    before, coloured, highlight = state_of(alice), [], highlighting.highlight
    monkeypatch.setattr(highlighting, "highlight", lambda text, **how: coloured.append(text) or highlight(text, **how))

    async with workstation(shop.team, size=(100, 44)) as desk:
        await open_review(desk, shop.team, "alice", r"[red]a\nb\x1b[2J\xff.py", r"x = '\x1b]0;\u202e[/]'")
        await desk.see("binary, or too large", "app.txt → moved.txt", "+10000", "Move [/]", "長_end.md")
        await desk.press("right", "right")
        await desk.see("# far right")
        await desk.press("left", "left", "end", "v")
        await desk.see("10000 + value_9999 = 9999")
        await desk.press("p", "p")
        await desk.see("1 + value_0 = 0")
        assert sum(text.count("\n") for text in coloured) < 1000, "only what came into view is highlighted"
        await desk.press("?")
        await desk.see("review.previous_file")
        await desk.press("escape", "]")
        await desk.see("team/bob → main", "It conflicts with main in: README.md")
        await desk.press("M")
        await desk.until(lambda: shop.mail("bob"))
    assert state_of(alice) == before


@pytest.mark.anyio
async def test_with_no_branch_it_says_so(shop):
    async with workstation(shop.team) as desk:
        await open_review(desk, shop.team, None, "No teammate has a branch")
        await desk.press(*"Mcsn]v", "enter", "escape")
        await desk.until(lambda: desk.on_main)


def test_each_patch_is_matched_to_its_file(shop):
    before = commit(shop.root, {"becomes-link": "f\n", "run": "r\n", "gone": "g\n"})
    write(shop.root, {"becomes-link": None, "gone": None, "empty": "", "x.patch": "diff --git a b\n@@ -1 +1 @@\n\n-x"})
    (shop.root / "becomes-link").symlink_to("run")
    (shop.root / "run").chmod(0o755)
    git(shop.root, "add", "--all")

    found = diffs.between(shop.root, before, git(shop.root, "write-tree"))

    assert [(each.path, each.change, each.added, each.removed, *each.remarks) for each in found] == [
        ("becomes-link", "changed", 1, 1, "a link"),
        ("empty", "added", 0, 0),
        ("gone", "deleted", 0, 1),
        ("run", "changed", 0, 0, "executable"),
        ("x.patch", "added", 4, 0, "no newline at the end"),
    ]
