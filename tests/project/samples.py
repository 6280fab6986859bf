"""Small projects, installed with the real tools. In each, `total` is 3 and a test says so."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from dataclasses import dataclass

from tests.harness import git, require
from tests.team.shop import write

# A build backend that needs nothing from a registry. It generates an ignored module, as setuptools-scm does.
BACKEND = """
import pathlib, tomllib, zipfile

def _wheel(folder, files):
    project = tomllib.loads(pathlib.Path("pyproject.toml").read_text())["project"]
    pathlib.Path("src/shop/_version.py").write_text("VERSION = 1\\n")
    needs = "".join(f"Requires-Dist: {each}\\n" for each in project["dependencies"])
    files["shop-1.dist-info/METADATA"] = f"Metadata-Version: 2.1\\nName: shop\\nVersion: 1\\n{needs}"
    files["shop-1.dist-info/WHEEL"] = "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n"
    files["shop-1.dist-info/entry_points.txt"] = "[console_scripts]\\nshop-total = shop:main\\n"
    files["shop-1.dist-info/RECORD"] = "".join(f"{name},,\\n" for name in [*files, "shop-1.dist-info/RECORD"])
    with zipfile.ZipFile(f"{folder}/shop-1-py3-none-any.whl", "w") as wheel:
        for name, text in files.items():
            wheel.writestr(name, text)
    return "shop-1-py3-none-any.whl"

def build_editable(folder, *_, **__):
    return _wheel(folder, {"shop.pth": str(pathlib.Path("src").resolve())})

def build_wheel(folder, *_, **__):
    code = pathlib.Path("src/shop/__init__.py").read_text()
    return _wheel(folder, {"shop/__init__.py": code, "shop/_version.py": "VERSION = 1\\n"})
"""
PYTHON_CODE = "from shop import _version\n\ndef total():\n    return 3\n\ndef main():\n    print(total())\n"
PYTHON_TEST = (
    "import unittest, shop\n\nclass Total(unittest.TestCase):\n"
    "    def test_it(self):\n        self.assertEqual(shop.total(), 3)\n"
)


@dataclass(frozen=True)
class Sample:
    # The file that says 3.
    path: str
    text: str
    check: str

    @property
    def broken(self):
        return {self.path: self.text.replace("3", "4")}

    @property
    def sound(self):
        return {self.path: self.text.replace("3", "1 + 2")}


def run(folder, *command):
    require(os.path.exists(folder / command[0]) or shutil.which(command[0]), f"{command[0]} is not installed")
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def commit_all(folder):
    git(folder, "add", ".")
    git(folder, "commit", "--quiet", "-m", "Add the project")


def write_wheel(folder, name, files):
    folder.mkdir(exist_ok=True)
    info = f"{name}-1.dist-info"
    files = files | {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    with zipfile.ZipFile(folder / f"{name}-1-py3-none-any.whl", "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)
        wheel.writestr(f"{info}/RECORD", "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"]))


def pyproject(*dependencies):
    return (
        f'[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.11"\ndependencies = {list(dependencies)}\n\n'
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    )


def _python_files(folder):
    files = {"pyproject.toml": pyproject(), "backend.py": BACKEND, ".gitignore": ".venv/\n_version.py\n__pycache__/\n"}
    write(folder, files | {"src/shop/__init__.py": PYTHON_CODE, "tests/test_total.py": PYTHON_TEST})
    return Sample("src/shop/__init__.py", PYTHON_CODE, "python -m unittest discover -s tests")


def venv(folder, editable=True):
    sample = _python_files(folder)
    run(folder, sys.executable, "-m", "venv", "--without-pip", ".venv")
    run(folder, sys.executable, "-m", "pip", "--python", ".venv/bin/python", "install", "-e" if editable else "-q", ".")
    commit_all(folder)
    return sample


def installed_copy(folder):
    return venv(folder, editable=False)


def uv(folder):
    sample = _python_files(folder)
    run(folder, "uv", "sync", "--python", sys.executable)
    commit_all(folder)
    return sample


def poetry(folder):
    sample = _python_files(folder)
    write(folder, {"pyproject.toml": pyproject().partition("[build-system]")[0], "src/shop/_version.py": ""})
    run(folder, "poetry", "install")
    commit_all(folder)
    return sample


def _node_files(folder, link, top):
    test = "const total = require('@shop/prices'); if (total !== 3) throw new Error('total is ' + total)\n"
    app = {"name": "app", "version": "1.0.0", "dependencies": {"@shop/prices": link}, "scripts": {"test": "node t.js"}}
    files = {
        "package.json": json.dumps({"name": "shop", "private": True} | top),
        ".gitignore": "node_modules/\n",
        "packages/prices/package.json": json.dumps({"name": "@shop/prices", "version": "1.0.0"}),
        "packages/prices/index.js": "module.exports = 3\n",
        "packages/app/package.json": json.dumps(app),
        "packages/app/t.js": test,
    }
    write(folder, files)


def npm(folder, tool="npm"):
    _node_files(folder, "1.0.0", {"workspaces": ["packages/*"]})
    run(folder, tool, "install")
    commit_all(folder)
    return Sample("packages/prices/index.js", "module.exports = 3\n", "npm run test --workspaces --if-present")


def yarn(folder):
    return npm(folder, "yarn")


def pnpm(folder):
    _node_files(folder, "workspace:*", {})
    write(folder, {"pnpm-workspace.yaml": "packages:\n  - packages/*\n"})
    run(folder, "pnpm", "install")
    commit_all(folder)
    return Sample("packages/prices/index.js", "module.exports = 3\n", "pnpm --recursive --if-present run test")


def cargo(folder):
    code = "pub fn total() -> u8 { 3 }\n"
    files = {
        "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n',
        ".gitignore": "target/\nCargo.lock\n",
        "tests/total.rs": "#[test]\nfn total() { assert_eq!(shop::total(), 3) }\n",
    }
    write(folder, files | {"src/lib.rs": code})
    run(folder, "cargo", "generate-lockfile")
    commit_all(folder)
    return Sample("src/lib.rs", code, "cargo test")


def go(folder):
    code = "package shop\n\nfunc Total() int { return 3 }\n"
    test = 'package shop\n\nimport "testing"\n\nfunc TestTotal(t *testing.T) { if Total() != 3 { t.Fail() } }\n'
    write(folder, {"go.mod": "module shop\n\ngo 1.19\n", "shop.go": code, "shop_test.go": test})
    run(folder, "go", "version")
    commit_all(folder)
    return Sample("shop.go", code, "go test ./...")


def make(folder):
    write(folder, {"Makefile": "CC := cc\n\nall check:\n\ttest $$(($$(cat total))) = 3\n", "total": "3\n"})
    run(folder, "make", "--version")
    commit_all(folder)
    return Sample("total", "3\n", "make check")
