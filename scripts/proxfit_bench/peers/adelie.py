from collections.abc import Callable

import adelie
import numpy as np
from scipy import sparse

from ..arrays import by_columns
from ..problem import Fit, Instance
from . import Solver, approach


def prepare(instance: Instance, variant: str) -> Solver:
    problem, threads, x = instance.problem, int(variant), by_columns(instance.x)
    layout = adelie.matrix.sparse if sparse.issparse(x) else adelie.matrix.dense
    matrix = layout(x, method="naive", n_threads=threads)
    family = adelie.glm.binomial if problem.loss == "logistic" else adelie.glm.gaussian
    lambdas = approach(instance)
    wanted = slice(lambdas.size - instance.lambdas.size, None)

    def solve(tolerance: float) -> Callable[[], Fit]:
        state = adelie.grpnet(
            matrix,
            family(instance.y),
            groups=np.arange(0, instance.features, problem.group_size),
            alpha=problem.l1_ratio,
            lmda_path=lambdas,
            intercept=problem.intercept,
            tol=tolerance,
            irls_tol=tolerance,
            early_exit=False,
            n_threads=threads,
            progress_bar=False,
        )
        return lambda: Fit(state.betas[wanted], state.intercepts[wanted])

    return solve
