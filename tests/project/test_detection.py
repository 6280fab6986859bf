"""What is detected from a project's files."""

import json

import pytest

from claws_tui.project.detect import detect
from tests.team.shop import write

PYTEST_FILE = {"tests/test_a.py": "def test_a(): pass\n"}
NPM_INSTALL = "npm install --no-package-lock --prefer-offline --no-audit --no-fund"


def package(**fields):
    return json.dumps(fields)


CASES = {
    "an extra that brings pytest": (
        {
            "pyproject.toml": '[project.optional-dependencies]\nall = ["pytest", "x"]\ntest = ["pytest>=8"]',
            **PYTEST_FILE,
        },
        ("Python with pip", ".venv/bin/pip install -e '.[test]'", "python -m pytest"),
    ),
    "requirements": (
        {"requirements.txt": "flask\n", **PYTEST_FILE},
        ("Python with pip", ".venv/bin/pip install -r requirements.txt pytest", "python -m pytest"),
    ),
    "a uv group": (
        {"pyproject.toml": '[dependency-groups]\ntests = ["pytest"]', "uv.lock": "", **PYTEST_FILE},
        ("Python with uv", "uv sync --frozen --all-packages --group tests", "python -m pytest"),
    ),
    "no tests": ({"setup.py": ""}, ("Python with pip", ".venv/bin/pip install -e .", None)),
    "broken manifests": (
        {"pyproject.toml": "[[", "package.json": "[1"},
        ("Python with pip, Node with npm", None, None),
    ),
    "npm's placeholder test, and a Makefile": (
        {"package.json": package(scripts={"test": 'echo "Error: no test specified"'}), "Makefile": "test: all\n"},
        ("Node with npm, Make", None, "make test"),
    ),
    "a variable is no target": ({"Makefile": "test := 1\ncheck ::= 2\n.PHONY: test\n"}, ("", None, None)),
    "modern Yarn": (
        {"package.json": package(packageManager="yarn@4.1.0", scripts={"test": "x"}, dependencies={"a": "1"})},
        ("Node with yarn", "yarn install --immutable", "yarn test"),
    ),
    "workspace packages that are built": (
        {
            "package.json": package(workspaces=["*"], scripts={"test": "x"}),
            "a/package.json": package(main="dist/a.js", scripts={"build": "tsc"}),
        },
        ("Node with npm", NPM_INSTALL, "npm run build --workspaces --if-present && npm test"),
    ),
    "a package that the top builds beside its source": (
        {
            "package.json": package(workspaces=["*"], scripts={"test": "x", "build": "y"}),
            "a/package.json": package(main="build.js"),
            "a/index.js": "",
        },
        ("Node with npm", NPM_INSTALL, "npm run build && npm test"),
    ),
    "a package whose entry is a pattern of tracked files": (
        {
            "package.json": package(workspaces=["*"], scripts={"test": "x"}),
            "a/package.json": package(exports={"./*": "./lib/*/index.js"}, scripts={"build": "docs"}),
            "a/lib/b/index.js": "",
        },
        ("Node with npm", NPM_INSTALL, "npm test"),
    ),
    "tests that would wait for changes": (
        {"package.json": package(scripts={"test": "react-scripts test"})},
        ("Node with npm", None, "CI=true npm test"),
    ),
    "projects in folders, beside an example": (
        {"my api/go.mod": "", "web/package.json": package(scripts={"test": "x"}), "examples/Cargo.toml": ""},
        (
            "Node with npm in web/, Go in my api/",
            None,
            "(cd ./web && npm test) && (cd './my api' && go test ./...)",
        ),
    ),
    "a Cargo workspace saved on Windows": (
        {"Cargo.toml": "[workspace]\r\n".encode("utf-8-sig")},
        ("Rust with Cargo", None, "cargo test --workspace"),
    ),
}


@pytest.mark.parametrize(("files", "expected"), CASES.values(), ids=CASES)
def test_the_commands_follow_from_the_files(tmp_path, files, expected):
    write(tmp_path / "project", files)
    found = detect(tmp_path / "project", list(files))
    assert (found.title, found.install, found.check) == expected


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pyproject.toml", '[tool.setuptools.packages.find]\nwhere = ["lib"]'),
        ("pyproject.toml", '[tool.setuptools]\npackage-dir = {"" = "lib"}'),
        ("pyproject.toml", '[tool.poetry]\npackages = [{include = "shop", from = "lib"}]'),
        ("pyproject.toml", '[tool.hatch.build.targets.wheel]\npackages = ["lib/shop"]'),
        ("pyproject.toml", '[tool.maturin]\npython-source = "lib"'),
        ("setup.cfg", "[options]\npackage_dir =\n    =lib\n"),
        ("setup.py", "setup(package_dir={'': 'lib'})"),
    ],
)
def test_packages_are_found_in_the_folder_that_the_manifest_names(tmp_path, name, text):
    files = {name: text, "lib/shop/__init__.py": "", "misc/other/__init__.py": ""}
    write(tmp_path, files)
    (part,) = detect(tmp_path, list(files)).parts
    assert [glob for glob in part.ecosystem.needed_ignored_files(part.folder) if "*.so" in glob] == ["lib/shop/**/*.so"]


def test_only_what_decides_the_dependencies_changes_their_digest(tmp_path):
    def digest(text):
        write(tmp_path, {"pyproject.toml": text})
        return detect(tmp_path, ["pyproject.toml"]).parts[0].dependency_digest()

    first = digest('[project]\ndependencies = ["a"]\n')
    assert digest('[project]\nversion = "2"\ndependencies = ["a"]\n[tool.ruff]\nfix = true\n') == first
    assert digest('[project]\ndependencies = ["a", "b"]\n') != first
