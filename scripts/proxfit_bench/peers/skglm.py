from collections.abc import Callable

from skglm import Lasso, SparseLogisticRegression

from ..arrays import by_columns
from ..problem import Fit, Instance
from . import Solver


def prepare(instance: Instance, _variant: str) -> Solver:
    problem, x = instance.problem, by_columns(instance.x)
    estimator = SparseLogisticRegression if problem.loss == "logistic" else Lasso
    model = estimator(alpha=instance.lambdas[0], fit_intercept=problem.intercept, max_iter=200)
    model.fit(by_columns(x[:100, :1000]), instance.y[:100])  # makes Numba compile

    def solve(tolerance: float) -> Callable[[], Fit]:
        model.set_params(tol=tolerance).fit(x, instance.y)
        return lambda: Fit(model.coef_, model.intercept_)

    return solve
