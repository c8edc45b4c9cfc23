"""Whole commands on text files, reading included, against Debian's LIBLINEAR tools."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from .cache import Cache
from .ours import Proxfit, arguments
from .problem import Fit, Instance
from .processes import RunFailed, Timed, run_timed
from .results import Result, Timing, median_run
from .trials import OURS, Trials
from .workloads import WORKLOADS

WORKLOAD = WORKLOADS["words-l1"]
TRAIN_TOLERANCES = ("1e-4", "3e-5", "1e-5", "3e-6", "1e-6", "1e-7")


def _text_file(cache: Cache, instance: Instance, digits: int) -> Path:
    path = cache.file("data", f"{instance.problem.data}-{digits}-digits.svm")
    if not path.exists():
        x = instance.x
        cells = [f"{j + 1}:{value:.{digits}g}" for j, value in zip(x.indices, x.data, strict=True)]
        rows = zip(2 * instance.y - 1, pairwise(x.indptr), strict=True)
        path.write_text("".join(f"{y:+g} {' '.join(cells[a:b])}\n" for y, (a, b) in rows))
    return path


def _timing(label: str, run: Callable[[], Timed]) -> Timing:
    timed = median_run(run, lambda each: each.seconds)
    return Timing(label, timed.seconds, None, timed.megabytes)


class _Job:
    """words-l1 as a LIBSVM file, and both sides' commands for it."""

    def __init__(self, ours: Proxfit, digits: int) -> None:
        self.ours, cache = ours, ours.cache
        self.instance = cache.instance(WORKLOAD.problem)
        self.trials = Trials(cache.trials(WORKLOAD.problem), WORKLOAD.optimum)
        self.text = str(_text_file(cache, self.instance, digits))
        self.their_model = cache.file("scratch", "model.txt")

    def fit(self) -> Timed:
        command, _, *options = arguments(self.instance, self.ours.cache, WORKLOAD.accuracy)
        return self.ours.fit([command, self.text, *options])[0]

    def train(self, tolerance: str) -> Timed:
        cost = 1 / (self.instance.lambdas[0] * self.instance.rows)
        options = ["-q", "-s", "6", "-c", str(cost), "-e", tolerance]
        return run_timed(["liblinear-train", *options, self.text, str(self.their_model)])

    def error_after(self, tolerance: str) -> float:
        self.train(tolerance)
        weights = np.array(self.their_model.read_text().split("\nw\n")[1].split(), dtype=float)
        return self.trials.error(self.instance.objectives(Fit(weights)))


def _train(ours: Proxfit, digits: int) -> Result:
    job = _Job(ours, digits)
    for tolerance in TRAIN_TOLERANCES:
        if (error := job.error_after(tolerance)) <= WORKLOAD.accuracy:
            break
    theirs = _timing(f"liblinear-train {tolerance}", partial(job.train, tolerance))
    alone = _timing(OURS, job.fit)
    our_error = job.trials.error(ours.last_objectives(job.instance))
    return Result(peers=[replace(theirs, error=error)], alone=replace(alone, error=our_error))


def _predict(ours: Proxfit, digits: int) -> Result:
    job = _Job(ours, digits)
    job.fit()
    job.train(TRAIN_TOLERANCES[0])
    our_labels, their_labels = (ours.cache.file("scratch", name) for name in ("ours", "theirs"))
    theirs = ["liblinear-predict", "-q", job.text, str(job.their_model), str(their_labels)]
    predict = [str(ours.program), "predict", str(ours.model), job.text, "--type", "class"]
    result = Result(
        peers=[_timing(theirs[0], partial(run_timed, theirs))],
        alone=_timing(OURS, partial(run_timed, [*predict, "-o", str(our_labels)])),
    )
    if np.mean(np.loadtxt(our_labels, skiprows=1) == np.loadtxt(their_labels)) < 0.99:
        raise RunFailed("the predicted classes differ from LIBLINEAR's")
    return result


def _small_fit(ours: Proxfit) -> Result:
    return Result(alone=_timing(OURS, lambda: ours.fit(ours.small_fit())[0]))


JOBS: dict[str, Callable[[Proxfit], Result]] = {
    "train-17-digits": partial(_train, digits=17),
    "train-6-digits": partial(_train, digits=6),
    "predict-17-digits": partial(_predict, digits=17),
    "predict-6-digits": partial(_predict, digits=6),
    "fit-100-rows": _small_fit,
}
