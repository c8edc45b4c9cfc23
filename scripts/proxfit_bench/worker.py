"""Runs in a peer's environment: prepares once, then solves at each tolerance on stdin."""

import importlib
import json
import os
import sys
import time
from pathlib import Path

from .peers import PEERS
from .problem import Instance, Problem


def main() -> None:
    name, problem, data = sys.argv[1:]
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # what a peer prints goes to the log
    peer = PEERS[name]
    instance = Instance(Problem(**json.loads(problem)), Path(data))
    module = importlib.import_module(f"{__package__}.peers.{peer.module}")
    solve = module.prepare(instance, peer.variant)
    print(json.dumps("ready"), file=answers)
    for line in sys.stdin:
        start = time.perf_counter()
        fetch = solve(float(line))
        print(json.dumps(time.perf_counter() - start), file=answers)
        print(json.dumps(instance.objectives(fetch())), file=answers)


if __name__ == "__main__":
    main()
