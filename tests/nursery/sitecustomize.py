"""Python runs this at start-up. A process that is about to become a supervisor has the nursery run it instead."""

import os
import sys

if sys.orig_argv[2:4] == ["-m", "claws_tui.runtime"] and (address := os.environ.get("TEST_NURSERY")):
    import json
    import socket

    with socket.socket(socket.AF_UNIX) as nursery:
        nursery.connect(address)
        socket.send_fds(nursery, [b"!"], [0, 1, 2])
        nursery.sendall(json.dumps([sys.orig_argv[3:], os.getcwd(), dict(os.environ)]).encode() + b"\n")
        os._exit(int(nursery.recv(8)))
