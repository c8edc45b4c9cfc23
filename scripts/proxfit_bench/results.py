"""What a run measured. The latest result of each workload is kept in the cache."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from statistics import median_low
from typing import Any, TypeVar

from .cache import Cache, save_json

T = TypeVar("T")
SHORT_SECONDS = 4  # a run longer than this is made once
REPEATS = 3


@dataclass(frozen=True)
class Timing:
    label: str
    seconds: float
    error: float | None = None
    megabytes: float | None = None
    counts: dict[str, int] = field(default_factory=dict)


@dataclass
class Result:
    accuracy: float = 1e-6
    peers: list[Timing] = field(default_factory=list)  # fastest first
    alone: Timing | None = None
    ranks: Timing | None = None
    curves: dict[str, list[tuple[float, float]]] = field(default_factory=dict)  # seconds, error
    failure: str = ""

    def accurate(self, ours: Timing) -> bool:
        return ours.error is None or ours.error <= self.accuracy

    def ratio(self, ours: Timing | None) -> float | None:
        """The speed-up; there is none for an inaccurate answer."""
        if ours and self.peers and self.accurate(ours):
            return self.peers[0].seconds / ours.seconds
        return None


def median_run(run: Callable[[], T], seconds: Callable[[T], float]) -> T:
    runs = [run()]
    if seconds(runs[0]) < SHORT_SECONDS:
        runs += [run() for _ in range(REPEATS - 1)]
    middle = median_low(map(seconds, runs))
    return next(each for each in runs if seconds(each) == middle)


def _parse(fields: dict[str, Any]) -> Result:
    ours = {side: fields[side] and Timing(**fields[side]) for side in ("alone", "ranks")}
    return Result(**{**fields, **ours, "peers": [Timing(**peer) for peer in fields["peers"]]})


def load(cache: Cache) -> dict[str, Result]:
    files = (cache.root / "results").glob("*.json")
    return {file.stem: _parse(json.loads(file.read_text())) for file in files}


def save(cache: Cache, name: str, result: Result) -> None:
    save_json(cache.file("results", f"{name}.json"), asdict(result))
