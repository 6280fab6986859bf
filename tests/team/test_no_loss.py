"""For any dirty state of the checkout and the worktrees, merge, cleanup and undo lose no file content.

CLAWS_TEST_SEEDS sets how many states are tried.
"""

import os
import random
import shutil
import subprocess

import pytest

from claws_tui.errors import ClawsError
from tests.harness import git
from tests.team.shop import commit, head, on_disk, state_of

# Some are each other's folders, some are ignored, and some are awkward to pass to git.
PATHS = (
    "app.txt", "README.md", "a", "a/b", "a/b/c", "d/e", "d/f", "g", "h", "i/j", ".env", "build/out", "node_modules/m",
    "-rf", "sp ace", "é\n*", ":(top)x", os.fsdecode(b"\xff"),
)  # fmt: skip


class Mess:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def git(self, folder, *arguments):
        """Whatever git refuses in this state is simply not part of the mess."""
        subprocess.run(["git", "--literal-pathspecs", *arguments], cwd=folder, capture_output=True)

    def touch(self, folder):
        name = self.random.choice(PATHS)
        path, kind = folder / name, self.random.choice(["text", "text", "crlf", "binary", "link", "delete"])
        for each in (path, *path.parents[: name.count("/")]):
            if each.is_symlink() or each.is_file():
                each.unlink()
        shutil.rmtree(path, ignore_errors=True)
        if kind != "delete":
            path.parent.mkdir(parents=True, exist_ok=True)
            unique = self.random.randbytes(8).hex()
            if kind == "link":
                path.symlink_to(unique)
            else:
                path.write_bytes(unique.encode() + {"text": b"\n", "crlf": b"\r\n", "binary": b"\0\xfe"}[kind])
        return name

    def commits(self, folder, most):
        for _ in range(self.random.randint(0, most)):
            self.git(folder, "add", "--all", "--force", "--", self.touch(folder))
            self.git(folder, "commit", "-m", "Work")

    def dirt(self, folder, most):
        for _ in range(self.random.randint(0, most)):
            name = self.touch(folder)
            if step := self.random.choice([None, None, ("add", "--all"), ("add", "--all"), ("add", "-N")]):
                self.git(folder, *step, "--", name)


def uncommitted(folder):
    """The files that differ from HEAD, ignored ones too, and the staged changes."""
    command = ["git", "status", "--porcelain", "-z", "--no-renames", "-uall", "--ignored"]
    listed = subprocess.run(command, cwd=folder, capture_output=True).stdout
    names = {os.fsdecode(entry[3:]) for entry in listed.split(b"\0")}
    files = {name: content for name, content in on_disk(folder).items() if name in names}
    return files, git(folder, "diff", "--cached", "--raw", "--no-renames", "--no-abbrev")


def is_kept(before, folder):
    return before[0].items() <= on_disk(folder).items() and before[1] == uncommitted(folder)[1]


@pytest.mark.parametrize("seed", range(int(os.environ.get("CLAWS_TEST_SEEDS", 12))))
def test_nothing_is_lost(shop, seed):
    mess, root = Mess(seed), shop.root
    chance = mess.random.random
    if chance() < 0.3:
        commit(root, {".gitattributes": "* text=auto\n"})
    mess.commits(root, 3)
    worktrees = [shop.hire("alice"), shop.hire("bob")]
    for folder in worktrees:
        mess.commits(folder, 3)
        if chance() < 0.25:
            git(folder, "switch", "--quiet", "--detach")
            mess.commits(folder, 2)
        mess.dirt(folder, 6)
    mess.commits(root, 1)
    mess.dirt(root, 4)
    start, users = head(root), uncommitted(root)
    theirs = [(head(folder), *uncommitted(folder)) for folder in worktrees]

    report = shop.merge(cleanup=chance() < 0.8, keep_conflicts=chance() < 0.3)

    assert is_kept(users, root) or (root / ".git/MERGE_HEAD").exists()
    assert users[0].items() <= on_disk(root).items()
    assert all(each.ok for each in report.branches if each.removed)
    worked_on = chance() < 0.4 and not (root / ".git/MERGE_HEAD").exists()
    if worked_on:
        mess.commits(root, 1)
        mess.dirt(root, 2)
        users = uncommitted(root)
    latest, before_undo = head(root), state_of(root)
    git(root, "reflog", "expire", "--expire=now", "--all")
    git(root, "prune")

    if report.saved:
        try:
            shop.undo()
        except ClawsError:
            # Later work is in the way. It stays, and once it is put aside the undo goes through.
            assert worked_on and state_of(root) == before_undo
            git(root, "reset", "--quiet", "--hard", start)
            users, worked_on = uncommitted(root), False
            shop.undo()

    assert is_kept(users, root)
    assert head(root) == start or (worked_on and git(root, "merge-base", "HEAD", latest) == latest)
    for folder, (tip, *dirt) in zip(worktrees, theirs, strict=True):
        assert is_kept(dirt, folder) and git(folder, "merge-base", "HEAD", tip) == tip
