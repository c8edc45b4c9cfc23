from collections.abc import Callable

import numpy as np
from celer import celer_path
from scipy import sparse

from ..arrays import by_columns
from ..problem import Fit, Instance
from . import Solver


def prepare(instance: Instance, _variant: str) -> Solver:
    """Logistic without an intercept, or least squares with one (centring is not timed)."""
    x, means = by_columns(instance.x), np.ravel(instance.x.mean(0))
    logistic = instance.problem.loss == "logistic"
    if logistic:
        y, options = 2 * instance.y - 1, {"pb": "logreg", "use_PN": True}
    else:
        y, options = instance.y - instance.y.mean(), {"pb": "lasso"}
        if sparse.issparse(x):
            options |= {"X_offset": means, "X_scale": np.ones_like(means)}
        else:
            x -= means
    alphas = instance.lambdas * (instance.rows if logistic else 1)

    def solve(tolerance: float) -> Callable[[], Fit]:
        path = celer_path(x, y, alphas=alphas, tol=tolerance, max_iter=200, prune=True, **options)
        return lambda: Fit(path[1].T, 0.0 if logistic else instance.y.mean() - means @ path[1])

    return solve
