"""Every solver run on a problem is kept. F* and the peers' tolerances follow from them."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from .cache import save_json

OURS = "proxfit"


@dataclass(frozen=True)
class Trial:
    solver: str
    tolerance: float
    seconds: float
    objectives: list[float]  # F at each λ; empty if the run was cut off


class Trials:
    def __init__(self, path: Path, optimum: float | None) -> None:
        self._path = path
        # A figure given to ten decimals may have been rounded down.
        self._known = [[optimum + 5e-11]] if optimum else []
        stored = json.loads(path.read_text()) if path.exists() else []
        self.all = [Trial(**fields) for fields in stored]
        self.fresh: list[Trial] = []  # those made in this run

    def add(self, trial: Trial) -> None:
        self.all.append(trial)
        self.fresh.append(trial)
        save_json(self._path, [asdict(each) for each in self.all])

    def of(self, solver: str) -> list[Trial]:
        return [trial for trial in self.all if trial.solver == solver]

    def error(self, objectives: list[float]) -> float:
        """The largest (F − F*)/F* over λ."""
        if not objectives:
            return float("inf")
        reached = [trial.objectives for trial in self.all if trial.objectives]
        optimum = np.min([objectives, *reached, *self._known], axis=0)
        return float(np.max(np.nan_to_num(objectives / optimum - 1, nan=np.inf)))
