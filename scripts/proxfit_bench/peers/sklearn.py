from collections.abc import Callable

import numpy as np
from sklearn.linear_model import Lasso, LogisticRegression, lasso_path, ridge_regression

from ..arrays import Array, by_columns
from ..problem import Fit, Instance
from . import ITERATIONS, Solver


def _logistic(instance: Instance, solver: str) -> Solver:
    def solve(tolerance: float) -> Callable[[], Fit]:
        model = LogisticRegression(
            solver=solver,
            l1_ratio=instance.problem.l1_ratio,
            fit_intercept=instance.problem.intercept,
            tol=tolerance,
            max_iter=ITERATIONS,
            warm_start=True,
            random_state=0,
        )
        coefficients, intercepts = [], []
        for value in instance.lambdas:
            model.set_params(C=1 / (value * instance.rows)).fit(instance.x, instance.y)
            coefficients.append(model.coef_.copy())
            intercepts.append(model.intercept_.copy())
        return lambda: Fit(np.vstack(coefficients), np.hstack(intercepts))

    return solve


def _lasso(instance: Instance) -> Solver:
    x = by_columns(instance.x)

    def solve(tolerance: float) -> Callable[[], Fit]:
        model = Lasso(instance.lambdas[0], tol=tolerance, max_iter=ITERATIONS, copy_X=False)
        model.fit(x, instance.y)
        return lambda: Fit(model.coef_, model.intercept_)

    return solve


def _squares_path(instance: Instance, variant: str) -> Solver:
    """A dense path from one XᵀX (lasso) or one XXᵀ (ridge); centring is not timed."""
    means = instance.x.mean(0)
    x, y = by_columns(instance.x - means), instance.y - instance.y.mean()
    alphas = instance.lambdas

    def solve(tolerance: float) -> Callable[[], Fit]:
        path: Array
        if variant == "gram":
            options = {"precompute": True, "copy_X": False, "max_iter": ITERATIONS}
            path = lasso_path(x, y, alphas=alphas, tol=tolerance, **options)[1].T
        else:
            targets = np.tile(y[:, None], alphas.size)
            path = ridge_regression(x, targets, alphas * instance.rows, solver="cholesky")
        return lambda: Fit(path, instance.y.mean() - path @ means)

    return solve


def prepare(instance: Instance, variant: str) -> Solver:
    if instance.problem.loss != "squared":
        return _logistic(instance, variant)
    return _lasso(instance) if variant == "cd" else _squares_path(instance, variant)
