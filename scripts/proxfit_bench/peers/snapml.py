from collections.abc import Callable

import numpy as np
from snapml import LinearRegression, LogisticRegression

from ..arrays import by_columns
from ..problem import Fit, Instance
from . import ITERATIONS, THREADS, Solver

# Snap ML penalises the intercept; a large constant column makes that penalty negligible.
INTERCEPT_SCALING = 100.0


def prepare(instance: Instance, variant: str) -> Solver:
    problem, dual = instance.problem, variant == "dual"
    x = (instance.x if dual else by_columns(instance.x)).astype(np.float32)
    estimator = LogisticRegression if problem.loss == "logistic" else LinearRegression

    def solve(tolerance: float) -> Callable[[], Fit]:
        model = estimator(
            regularizer=instance.lambdas[0] * instance.rows,
            penalty="l1" if problem.l1_ratio else "l2",
            dual=dual,
            fit_intercept=problem.intercept,
            intercept_scaling=INTERCEPT_SCALING,
            tol=tolerance,
            max_iter=ITERATIONS,
            n_jobs=THREADS,
        ).fit(x, instance.y)
        return lambda: Fit(model.coef_, model.intercept_ if problem.intercept else 0.0)

    return solve
