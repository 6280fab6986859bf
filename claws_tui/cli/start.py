"""Commands that start a team or an agent."""

from claws_tui.cli.invocation import Invocation
from claws_tui.cli.registry import arg, command, switch
from claws_tui.config.enums import ISOLATIONS, MODES, choose
from claws_tui.config.names import LEAD, USER
from claws_tui.errors import ClawsError, UsageError


@command(
    "create",
    "Write the roster and start the lead; with --file, start the whole team",
    arg("name", nargs="?", metavar="NAME"),
    arg("--member", action="append", default=[], metavar="NAME[:worktree]", help="put a teammate on the roster"),
    arg("--file", metavar="TEAM.toml", help="a team file, in TOML, JSON or YAML"),
    instead="use the TeamCreate tool",
)
def create(cli: Invocation) -> None:
    from claws_tui.config.team_files import MemberSpec, TeamSpec, read_team_file
    from claws_tui.team.lifecycle import creation

    args = cli.args
    if (args.name is None) == (args.file is None) or (args.file and args.member):
        raise UsageError("Give a team's NAME, with any --member, or else --file.")
    if args.file:
        spec = read_team_file(cli.path(args.file))
        notes = creation.start_from_file(cli.team, spec, cli.options)
        how = "Everyone is running; `claws` shows them."
    else:
        members = (member.partition(":") for member in args.member)
        specs = (
            MemberSpec(name, isolation=choose("isolation", kind, ISOLATIONS) if colon else None)
            for name, colon, kind in members
        )
        spec = TeamSpec(args.name, tuple(specs))
        notes = creation.create_team(cli.team, USER, spec, cli.options)
        creation.start_lead(cli.team)
        how = "The lead is idle; start a teammate with `claws spawn NAME`."
    cli.done("\n".join([f"Created the team {spec.name}. {how}", *notes]), name=spec.name)


@command(
    "spawn",
    "Start a teammate, adding it to the roster if it is new",
    arg("name", metavar="NAME"),
    arg("--prompt", metavar="TEXT", help="its first message; without one it idles and calls no model"),
    arg("--role", metavar="TEXT", help="one line on what it does"),
    arg("--isolation", type=str.lower, choices=list(ISOLATIONS), help="worktree gives it a branch of its own"),
    switch("--plan-approval", "it can only read until the lead approves its plan"),
    instead="use the SpawnTeammate tool",
)
def spawn(cli: Invocation) -> None:
    from claws_tui.config.team_files import MemberSpec
    from claws_tui.state import agents
    from claws_tui.state.roster import info_file, roster_file
    from claws_tui.team.core import settings
    from claws_tui.team.lifecycle import archiving, creation, spawning

    args = cli.args
    team = cli.team
    options = cli.options
    model = options.pop("model", None)
    isolation = ISOLATIONS.get(args.isolation)
    spec = MemberSpec(args.name, args.role, args.prompt, model, isolation, plan_approval=args.plan_approval or None)
    settings.refuse_if_teams_off(team)
    info = info_file(team).read()
    is_new_team = info is None or info.state.ended
    names = [] if is_new_team else roster_file(team).get().names
    spawning.check_teammate(team, creation.check_starting_options(team, options), spec, names)
    archiving.start_afresh_if_ended(team)
    # On a team that exists, a mode given here is this teammate's alone.
    mode = None if is_new_team else MODES.get(options.pop("permissions", ""))
    if not is_new_team:
        options.pop("acceptAll", None)
    if options:
        settings.store_options(team, options)
    if mode:
        agents.profile_file(team, spec.name).update(permission_mode=mode)
    spawned = spawning.spawn(team, USER, spec)
    cli.done(str(spawned), name=spawned.name, cwd=str(spawned.folder), branch=spawned.branch)


def run_in_foreground(cli: Invocation) -> int:
    """Runs the agent that --team-agent names in this process, and returns the exit status."""
    from claws_tui.config.names import check_teammate_name
    from claws_tui.config.team_files import MemberSpec
    from claws_tui.state import agents
    from claws_tui.team.core import settings
    from claws_tui.team.lifecycle import spawning

    name = cli.args.team_agent
    team = cli.team
    by_hand = not cli.args.supervised
    if by_hand:
        if name != LEAD:
            check_teammate_name(name)
        if agents.is_running(team, name):
            raise ClawsError(f"{name} is already running. A second copy cannot start.")
        settings.store_options(team, cli.options)
        if name != LEAD:
            spawning.make_ready(team, USER, MemberSpec(name))
    from claws_tui.agent.lifecycle.main import run_agent

    return min(run_agent(team, name, by_hand=by_hand), 1)
