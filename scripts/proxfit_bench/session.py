"""A peer loaded with one problem, in a process of its own so that it can be cut off."""

import json
import os
import select
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from typing import Any

from . import environments
from .cache import Cache
from .peers import PEERS
from .problem import Problem
from .processes import RunFailed
from .trials import Trial

Attempt = Callable[[float, float], Trial]  # from a tolerance and a time limit


def _start(cache: Cache, peer: str, problem: Problem, cleanup: ExitStack) -> Attempt:
    python = environments.python(cache, PEERS[peer].environment)
    path = os.environ["PATH"]
    if peer == "glmnet":
        path = f"{environments.rscript(cache).parent}{os.pathsep}{path}"
    log = cache.file("logs", f"{peer}.log")
    job = [peer, json.dumps(asdict(problem)), str(cache.data(problem.data))]

    def receive(limit: float | None = None) -> Any:
        if worker.stdout is None or not select.select([worker.stdout], [], [], limit)[0]:
            return None
        if line := worker.stdout.readline():
            return json.loads(line)
        raise RunFailed(f"{peer} failed; see {log}")

    def stop() -> None:
        if worker.returncode is None:
            os.killpg(worker.pid, signal.SIGKILL)
            worker.communicate()

    def attempt(tolerance: float, limit: float) -> Trial:
        if worker.stdin:
            worker.stdin.write(f"{tolerance}\n".encode())
        if (seconds := receive(limit)) is not None:
            return Trial(peer, tolerance, seconds, receive())
        stop()
        return Trial(peer, tolerance, limit, [])

    worker = subprocess.Popen(
        [python, "-m", f"{__package__}.worker", *job],
        bufsize=0,  # select() cannot see into a buffer
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=cleanup.enter_context(log.open("w")),
        cwd=cleanup.enter_context(tempfile.TemporaryDirectory(dir=cache.root)),
        env={**os.environ, "PATH": path},
        start_new_session=True,
    )
    cleanup.callback(stop)
    receive()
    return attempt


@contextmanager
def peer_session(cache: Cache, peer: str, problem: Problem) -> Iterator[Attempt]:
    """Gives a function that makes trials; a trial that is cut off must be the last."""
    with ExitStack() as cleanup:
        yield _start(cache, peer, problem, cleanup)
