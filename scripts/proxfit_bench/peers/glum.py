from collections.abc import Callable

from glum import GeneralizedLinearRegressor

from ..arrays import by_columns
from ..problem import Fit, Instance
from . import ITERATIONS, Solver

FAMILIES = {"squared": "normal", "logistic": "binomial", "poisson": "poisson"}


def prepare(instance: Instance, _variant: str) -> Solver:
    problem, x = instance.problem, by_columns(instance.x)
    path = instance.lambdas.size > 1

    def solve(tolerance: float) -> Callable[[], Fit]:
        model = GeneralizedLinearRegressor(
            family=FAMILIES[problem.loss],
            alpha=list(instance.lambdas) if path else instance.lambdas[0],
            alpha_search=path,
            l1_ratio=problem.l1_ratio,
            fit_intercept=problem.intercept,
            gradient_tol=tolerance,
            max_iter=ITERATIONS,
        ).fit(x, instance.y)
        if path:
            return lambda: Fit(model.coef_path_, model.intercept_path_)
        return lambda: Fit(model.coef_, model.intercept_)

    return solve
