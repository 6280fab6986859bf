"""Stands in for `gh` and `glab`: `code_host.py STATE PROGRAM ARGUMENTS...`.

The flags and JSON fields are a subset of those in the help of gh 2.102 and glab 1.91, and any other is refused.
STATE is a JSON file with the host's requests, the calls so far, and how each program should fail.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

VALUE_FLAGS = {
    "gh pr list": "--repo --head --base --state --limit --json",
    "gh pr create": "--repo --head --base --title --body --body-file",
    "gh pr edit": "--repo --base --title --body --body-file",
    "glab mr list": "--repo --source-branch --target-branch --output --per-page",
    "glab mr create": "--repo --head --source-branch --target-branch --title --description",
    "glab mr update": "--repo --target-branch --title --description",
    "glab repo view": "--branch --output",
}
# The ids of GitLab's projects, by their owners.
PROJECTS = {"acme": 1, "me": 2, "stranger": 3}


def fail(text, status=1):
    print(text, file=sys.stderr)
    sys.exit(status)


def parse(command, words):
    if command not in VALUE_FLAGS:
        fail(f"unknown command: {command}")
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for flag in VALUE_FLAGS[command].split():
        parser.add_argument(flag)
    if command in ("glab mr create", "glab mr update"):
        parser.add_argument("--yes", action="store_true")
    if command.endswith(("edit", "update", "view")):
        parser.add_argument("which")
    flags, unknown = parser.parse_known_args(words)
    if unknown:
        fail(f"unknown flag: {unknown[0]}")
    return flags


def checked(body):
    if body in (None, "-"):
        fail("a description is required when not running interactively")
    if len(body) > 65536:
        fail("Body is too long (maximum is 65536 characters)")
    return body


def body_of(flags):
    if flags.body_file is None:
        return checked(flags.body)
    return checked(sys.stdin.read() if flags.body_file == "-" else Path(flags.body_file).read_text())


def open_requests(state, branch):
    return [each for each in state["requests"] if each["is_open"] and each["branch"] == branch]


def create(state, owner, branch, base, title, body):
    if not 0 < len(title or "") <= 255:
        fail("the title is blank or too long")
    if any((each["owner"], each["base"]) == (owner, base) for each in open_requests(state, branch)):
        fail(f"a request for branch {branch} already exists")
    if subprocess.run(["git", "-C", state["remote"], "show-ref", "--quiet", f"refs/heads/{branch}"]).returncode:
        fail("Head ref must be a branch")
    number = len(state["requests"]) + 1
    url = f"https://code.invalid/acme/shop/pull/{number}"
    request = {"owner": owner, "branch": branch, "base": base, "title": title, "body": body}
    state["requests"].append({"number": number, "url": url, "is_open": True, **request})
    return url


def gh(state, verb, flags):
    if verb == "create":
        owner, _, branch = flags.head.rpartition(":")
        return create(state, owner or "acme", branch, flags.base, flags.title, body_of(flags))
    if verb == "edit":
        request = state["requests"][int(flags.which) - 1]
        request.update(body=body_of(flags), title=flags.title or request["title"])
        return request["url"]
    found = [
        each
        | {"baseRefName": each["base"], "isCrossRepository": each["owner"] != "acme"}
        | {"headRepositoryOwner": {"login": each["owner"]}}
        for each in open_requests(state, flags.head)
    ]
    known = {"number", "url", "title", "body", "baseRefName", "isCrossRepository", "headRepositoryOwner"}
    if unknown := set(flags.json.split(",")) - known:
        fail(f"Unknown JSON field: {unknown}")
    return json.dumps([{name: each[name] for name in flags.json.split(",")} for each in found])


def glab(state, verb, flags):
    if verb == "create":
        owner = flags.head.split("/")[-2] if flags.head else "acme"
        return create(state, owner, flags.source_branch, flags.target_branch, flags.title, checked(flags.description))
    if verb == "update":
        request = state["requests"][int(flags.which) - 1]
        request.update(body=checked(flags.description), title=flags.title or request["title"])
        return request["url"]
    if flags.output != "json":
        return "Text for people"
    if verb == "view":
        return json.dumps({"id": PROJECTS[flags.which.split("/")[-2]]})
    found = [
        {"iid": each["number"], "web_url": each["url"], "target_branch": each["base"], "description": each["body"]}
        | {"source_project_id": PROJECTS[each["owner"]], "target_project_id": PROJECTS["acme"]}
        for each in open_requests(state, flags.source_branch)
    ]
    return json.dumps(found)


def main(path, program, group, verb, *words):
    state = json.loads(Path(path).read_text())
    state["calls"].append([program, group, verb, *words])
    try:
        flags = parse(f"{program} {group} {verb}", words)
        if failure := state["failures"].get(program) or state["failures"].get(verb):
            fail(*failure)
        print({"gh": gh, "glab": glab}[program](state, verb, flags))
    finally:
        Path(path).write_text(json.dumps(state))


if __name__ == "__main__":
    main(*sys.argv[1:])
