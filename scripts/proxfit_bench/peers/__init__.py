"""The other solvers. A peer's module is imported only inside its own environment."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..problem import Fit, Instance

# A module's prepare(instance, variant) lays the data out and returns a Solver. That takes a
# tolerance and is the only part timed; what it returns fetches the coefficients.
Solver = Callable[[float], Callable[[], Fit]]

THREADS = 2
ITERATIONS = 100_000


@dataclass(frozen=True)
class Peer:
    environment: str
    module: str
    variant: str
    first_tolerance: float  # on the loose side, so that a cut-off there is fair


PEERS = {
    "glum": Peer("main", "glum", "", 1e-5),
    "celer": Peer("main", "celer", "", 1e-3),
    "skglm": Peer("main", "skglm", "", 1e-5),
    "liblinear-s0": Peer("main", "liblinear", f"-s 0 -m {THREADS}", 1e-4),
    "liblinear-s6": Peer("main", "liblinear", f"-s 6 -m {THREADS}", 1e-4),
    "liblinear-s6-serial": Peer("main", "liblinear", "-s 6", 1e-4),
    "liblinear-s7": Peer("main", "liblinear", "-s 7", 1e-1),
    "sklearn-newton-cholesky": Peer("main", "sklearn", "newton-cholesky", 1e-4),
    "sklearn-newton-cg": Peer("main", "sklearn", "newton-cg", 1e-5),
    "sklearn-lbfgs": Peer("main", "sklearn", "lbfgs", 1e-4),
    "sklearn-saga": Peer("main", "sklearn", "saga", 1e-2),
    "sklearn-cd": Peer("main", "sklearn", "cd", 1e-3),
    "sklearn-gram": Peer("main", "sklearn", "gram", 1e-4),
    "sklearn-kernel": Peer("main", "sklearn", "kernel", 1),
    "adelie": Peer("adelie", "adelie", str(THREADS), 1e-7),
    "adelie-serial": Peer("adelie", "adelie", "1", 1e-7),
    "snapml-primal": Peer("snapml", "snapml", "primal", 1e-3),
    "snapml-dual": Peer("snapml", "snapml", "dual", 1e-3),
    "glmnet": Peer("main", "glmnet", "", 1e-7),
}


def approach(instance: Instance) -> Array:
    """The λs for a path solver: its authors advise reaching a single λ by warm starts."""
    if instance.lambdas.size > 1:
        return instance.lambdas
    return np.geomspace(instance.lambda_max, instance.lambdas[0], 8)[1:]
