"""Which MCP servers there are: the user's, the project's, and those that an agent's definition brings."""

from pathlib import Path

from claws_tui.config import parsers
from claws_tui.config.definitions import Definition, load_definitions
from claws_tui.config.field_reader import FieldReader, SourceText
from claws_tui.config.mcp_server_spec import McpServer, read_server
from claws_tui.errors import ClawsError

Servers = dict[str, McpServer]


def user_file() -> Path:
    return parsers.user_folder() / "mcp.json"


def read_servers(path: Path) -> tuple[Servers, list[str]]:
    """Returns the servers in a file, and what is wrong with it. A mistake in one entry costs only that server."""
    found: Servers = {}
    problems = []
    if not path.exists():
        return found, []
    try:
        text = parsers.read_text(path)
        top = FieldReader(parsers.parse_json(text, path), SourceText(str(path), text))
        # VS Code says `servers`, and a plugin's file lists them with nothing around them.
        key = next((key for key in ("mcpServers", "servers") if top.raw(key) is not None), None)
        bare = {name: value for name, value in top.data.items() if isinstance(value, dict)}
        entries = top.section(key) if key else FieldReader(bare, top.source)
    except ClawsError as error:
        return found, [str(error)]
    for name in entries.data:
        try:
            if server := read_server(name, entries.section(name)):
                found[name] = server
        except ClawsError as error:
            problems.append(f"The MCP server {name} is left out. {error}")
    return found, problems


def _is_in_project(definition: Definition, workspace: Path) -> bool:
    path = definition.path
    return path is not None and any(map(path.is_relative_to, parsers.shared_folders(workspace)[2:]))


def project_servers(workspace: Path) -> Servers:
    """Returns every server that the repository itself names, each of which must be trusted before it is started."""
    servers = read_servers(parsers.project_mcp_file(workspace))[0]
    for definition in load_definitions(workspace)[0].values():
        if _is_in_project(definition, workspace):
            servers |= {f"{server.name} (of {definition.name})": server for server in definition.own_servers}
    return servers


def servers_for(workspace: Path, definition: Definition) -> tuple[Servers, Servers, list[str]]:
    """Returns an agent's servers from the user's files, those from the project's, and what is wrong with the files."""
    users, problems = read_servers(user_file())
    projects, project_problems = read_servers(parsers.project_mcp_file(workspace))
    problems += project_problems
    named = definition.mcp_servers
    if named is not None:
        missing = [name for name in named if name not in users | projects]
        problems += [f"{definition.path} names the MCP server {name}, which is not set up." for name in missing]
        users = {name: users[name] for name in named if name in users}
        projects = {name: projects[name] for name in named if name in projects}
    own = projects if _is_in_project(definition, workspace) else users
    own.update({server.name: server for server in definition.own_servers})
    return users, projects, problems
