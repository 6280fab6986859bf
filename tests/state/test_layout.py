"""Only state/ knows the layout of the state folder."""

import ast

import pytest

from tests.harness import ROOT

PACKAGE = ROOT / "claws_tui"
_EXTENDERS = ("joinpath", "glob", "rglob", "with_name", "with_suffix")


def is_state_path(node, variables):
    """Returns whether the expression is a team's folder, an agent's, or the parent of one."""
    match node:
        case ast.Call(func=ast.Attribute(attr="agent" | "log", value=owner)) | ast.Attribute(attr="path", value=owner):
            return ast.unparse(owner).endswith(("team", "view.folder"))
        case ast.Attribute(attr="parent", value=child):
            return is_state_path(child, variables)
        case ast.IfExp(body=one, orelse=other):
            return is_state_path(one, variables) or is_state_path(other, variables)
    return ast.unparse(node) in variables


def paths_built_in(source):
    """Returns the lines that extend a state path, or that declare a stored record's file."""
    lines = set()
    tree = ast.parse(source)
    for scope in (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)):
        assignments = (node for node in ast.walk(scope) if isinstance(node, ast.Assign))
        variables = {ast.unparse(node.targets[0]) for node in assignments if is_state_path(node.value, ())}
        for node in ast.walk(scope):
            match node:
                case ast.BinOp(op=ast.Div(), left=base) if is_state_path(base, variables):
                    lines.add(node.lineno)
                case ast.Attribute(attr=method, value=base) if method in _EXTENDERS and is_state_path(base, variables):
                    lines.add(node.lineno)
                case ast.Call(func=ast.Name(id="JsonFile")) if "claws_tui.state.json_file" in source:
                    lines.add(node.lineno)
    return sorted(lines)


@pytest.mark.slow
def test_no_module_outside_state_builds_a_path_in_the_state_folder():
    modules = (path for path in PACKAGE.rglob("*.py") if not path.is_relative_to(PACKAGE / "state"))
    found = [f"{path.relative_to(ROOT)}:{line}" for path in modules for line in paths_built_in(path.read_text())]
    assert not found, "Add an accessor to state/locations.py, or to the module of the record."


@pytest.mark.parametrize(
    "code",
    [
        'team.path / "x"',
        'self._team.agent(name) / "x"',
        'session.team.path.joinpath("x")',
        'team.path.parent / "x"',
        'folder = team.agent(name); folder / "x"',
        "from claws_tui.state.json_file import JsonFile; JsonFile(team, path, Record)",
    ],
)
def test_each_way_to_build_such_a_path_is_found(code):
    assert paths_built_in(f"def build():\n    {code}") == [2]
