"""Python runs this at start-up. A process that is about to become a supervisor has the fork server run it instead."""

import os
import sys

if sys.orig_argv[2:4] == ["-m", "claws_tui.runtime"] and (address := os.environ.get("TEST_FORK_SERVER")):
    import json
    import socket

    with socket.socket(socket.AF_UNIX) as fork_server:
        fork_server.connect(address)
        socket.send_fds(fork_server, [b"!"], [0, 1, 2])
        fork_server.sendall(json.dumps([sys.orig_argv[3:], os.getcwd(), dict(os.environ)]).encode() + b"\n")
        os._exit(int(fork_server.recv(8)))

is_claws = any(word.startswith("claws_tui") or word.endswith("serve.py") for word in sys.orig_argv[1:4])
if is_claws and "TEST_COVERAGE" in os.environ and "THCLAWS_TEAM_AGENT" not in os.environ:
    import tests.measure_coverage  # noqa: F401
