from collections.abc import Callable

import numpy as np
from liblinear import liblinearutil
from scipy import sparse

from ..problem import Fit, Instance
from . import Solver


def prepare(instance: Instance, variant: str) -> Solver:
    intercept = instance.problem.intercept
    rows = liblinearutil.problem(
        2 * instance.y - 1, sparse.csr_matrix(instance.x), bias=1 if intercept else -1
    )
    options = f"{variant} -q -c {1 / (instance.lambdas[0] * instance.rows)}"
    options += " -B 1 -R" if intercept else ""

    def solve(tolerance: float) -> Callable[[], Fit]:
        model = liblinearutil.train(rows, f"{options} -e {tolerance}")

        def fetch() -> Fit:
            weights, bias = model.get_decfun()  # toward +1, which it always puts first
            return Fit(np.pad(weights, (0, instance.features - len(weights))), bias)

        return fetch

    return solve
