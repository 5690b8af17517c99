"""On a server's PYTHONPATH, this blocks and logs any reach beyond loopback, and logs and shortens each training.

It also spares the server the answers that it would prepare for pages which nobody is going to open.
"""

import sys
import threading


def _keep_to_loopback(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host not in ("127.0.0.1", b"127.0.0.1", "0.0.0.0", "::1", "localhost", None):
        print(f"OUTSIDE {host}", flush=True)
        raise OSError("blocked by the test")


def _unless_it_warms(timer, start=threading.Timer.start):
    if getattr(timer.function, "__name__", "") != "_warm":
        start(timer)


sys.addaudithook(_keep_to_loopback)
threading.Timer.start = _unless_it_warms

if "--multiprocessing-fork" in sys.orig_argv:
    import core

    def _briefly(*arguments, train=core.Recommender.train, **options):
        print("TRAINING", flush=True)
        return train(*arguments, settings={"steps": 5}, **options)

    core.Recommender.train = _briefly
