"""What `claws doctor` says of the sandbox."""

from claws_tui.errors import ClawsError
from claws_tui.shell import sandbox
from claws_tui.state import registries
from claws_tui.state.folder import TeamFolder
from claws_tui.team.doctor.findings import Found, Severity, readable_settings
from claws_tui.text import listing


def check(team: TeamFolder) -> Found:
    kind = sandbox.available()
    settings = readable_settings(team)
    if settings.is_strict:
        yield from _check_strict([*settings.sandbox_allowed_hosts, *registries.read(team.workspace)])
    elif settings.sandbox == "off":
        yield Severity.WARNING, "It is switched off (bash.sandbox), so commands can write wherever you can."
    elif kind == "none":
        yield (
            Severity.WARNING,
            "Neither bubblewrap nor Landlock works here, so commands are not confined. Install bubblewrap.",
        )
    elif kind == "landlock":
        yield Severity.OK, "landlock; bubblewrap would also protect .thclaws/ and git's hooks and config"
    else:
        yield Severity.OK, kind
    if settings.cluster_secrets() and not sandbox.can_hide(sandbox.in_use(settings.sandbox)):
        yield Severity.WARNING, "Commands can read the cluster's credentials, since only bubblewrap hides files."


def _check_strict(hosts: list[str]) -> Found:
    from claws_tui.shell.network import support

    try:
        support.refuse_unless_strict_works()
    except ClawsError as error:
        yield Severity.PROBLEM, str(error)
        return
    reach = f"commands reach {listing(hosts, 10)}" if hosts else "no host is open (`claws init` finds the registries)"
    yield Severity.OK, f"bubblewrap, strict; {reach}"
