"""Start Python in a process of its own, and wait for things to happen."""

import os
import subprocess
import sys
import time

import pytest

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


def python(*arguments, cwd=None, limit=None, **environment):
    """The process, with its output and errors in one stream. `limit` is (resource's name, size)."""

    def prepare():
        import resource
        import signal

        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell ignores it
        if limit:
            resource.setrlimit(getattr(resource, limit[0]), (limit[1], limit[1]))

    return subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | {"PYTHONUTF8": "1"} | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        preexec_fn=prepare if os.name == "posix" else None,
    )


def wait_for(condition):
    """Patiently: the limit only keeps a broken test from hanging."""
    give_up = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.02)
