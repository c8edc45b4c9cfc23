"""glmnet runs in an R process, glmnet.R, which takes and gives arrays as files of doubles."""

import subprocess
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy import sparse

from ..arrays import by_columns
from ..problem import Fit, Instance
from . import THREADS, Solver, approach

FAMILIES = {"squared": "gaussian", "logistic": "binomial", "multinomial": "multinomial"}


def _write_inputs(instance: Instance) -> None:
    problem, x = instance.problem, by_columns(instance.x)
    # For least squares glmnet divides its ridge term by y's deviation.
    ridge = (1 - problem.l1_ratio) * (instance.y.std() if problem.loss == "squared" else 1)
    total = problem.l1_ratio + ridge
    arrays = {
        "y": instance.y,
        "lambda": approach(instance) * total,
        "alpha": problem.l1_ratio / total,
        "intercept": problem.intercept,
        "threads": THREADS,
    }
    if problem.cross_validate:
        arrays["folds"] = instance.folds
    arrays |= {"x": x.data, "i": x.indices, "p": x.indptr} if sparse.issparse(x) else {"x": x.T}
    for name, values in arrays.items():
        np.asarray(values, dtype=float).tofile(name)


def prepare(instance: Instance, _variant: str) -> Solver:
    _write_inputs(instance)
    command = ["Rscript", str(Path(__file__).with_suffix(".R")), FAMILIES[instance.problem.loss]]
    session = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    classes = instance.response.shape[1]

    def ask(request: str) -> None:
        print(request, file=session.stdin, flush=True)
        if session.stdout is None or not session.stdout.readline():
            raise RuntimeError("R ended early")

    def fetch() -> Fit:
        ask("save")
        row, column, value = np.fromfile("coefficients").reshape(3, -1)
        shape = (approach(instance).size * classes, instance.features + 1)
        table = sparse.csr_matrix((value, (row.astype(int), column.astype(int))), shape=shape)
        table = table[-instance.lambdas.size * classes :]
        return Fit(table[:, 1:], table[:, 0].toarray())

    def solve(tolerance: float) -> Callable[[], Fit]:
        ask(str(tolerance))
        return fetch

    ask("ready")
    return solve
