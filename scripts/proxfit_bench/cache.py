"""The cache folder: data, the peers' environments, and all that calibration has learnt."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import datasets
from .problem import Instance, Problem


@dataclass(frozen=True)
class Cache:
    root: Path

    def file(self, *parts: str) -> Path:
        path = self.root.joinpath(*parts)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def data(self, name: str) -> Path:
        return datasets.ensure(name, self.root / "data")

    def instance(self, problem: Problem) -> Instance:
        return Instance(problem, self.data(problem.data))

    def trials(self, problem: Problem) -> Path:
        """Named by the whole problem, so that editing a workload starts afresh."""
        digest = hashlib.sha256(repr(problem).encode()).hexdigest()[:12]
        return self.file("trials", f"{problem.data}-{digest}.json")


def save_json(path: Path, value: Any) -> None:
    unfinished = path.with_suffix(".part")
    unfinished.write_text(json.dumps(value))
    unfinished.replace(path)
