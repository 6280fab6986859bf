"""A Makefile with a `test` or `check` target."""

import re

from claws_tui.project.ecosystems.base import Commands, Ecosystem, ProjectFolder


class Make(Ecosystem):
    name = "Make"
    markers = ("GNUmakefile", "makefile", "Makefile")
    task_runners = ("make",)

    def detect(self, project: ProjectFolder) -> Commands:
        # Make reads the first of these that exists.
        text = next((project.text(name) for name in self.markers if project.has(name)), "")
        rules = re.findall(r"^([^\s:=#][^:=#\n]*)::?(?![:=])", text, re.MULTILINE)
        targets = {target for rule in rules for target in rule.split()}
        target = next((name for name in ("test", "check") if name in targets), None)
        return Commands("make", check=f"make {target}" if target else None)
