"""A Python that has imported and warmed the SDK, and forks for each supervisor that a test starts.

That takes longer than all else in most tests. The fork gets the arguments, folder, environment and output of
the process that asked, and runs the real module from its first line. It listens on the path that is its argument,
until its standard input closes.
"""

import gc
import json
import os
import runpy
import select
import socket
import sys


def serve(address):
    """Returns only in a fork, with the module to run."""
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(address)
    listener.listen()
    print("listening", flush=True)
    gc.disable()
    # Imported only now, so that tests can start while the SDK loads.
    import claws_tui.runtime.preload
    import claws_tui.runtime.supervisor  # noqa: F401
    from claws_tui.models.warm_up import warm_up
    from claws_tui.repo import git

    git.load()
    warm_up()
    gc.freeze()
    gc.enable()
    while sys.stdin not in select.select([sys.stdin, listener], [], [])[0]:
        with listener.accept()[0] as caller, caller.makefile("rb") as request:
            streams = socket.recv_fds(caller, 1, 3)[1]
            line = request.readline()
            if line.endswith(b"\n"):
                if not (child := os.fork()):
                    listener.close()
                    return become(streams, *json.loads(line))
                answer(caller, os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
            for stream in streams:
                os.close(stream)
    sys.exit()


def become(streams, arguments, folder, environment):
    os.setsid()
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = arguments
    return arguments[0]


def answer(caller, status):
    try:
        caller.sendall(b"%d" % status)
    except OSError:
        # Tests kill processes at any moment, the one that asked among them.
        return


runpy.run_module(serve(sys.argv[1]), run_name="__main__")
