"""A problem, its data in memory, and the objective by which every solver is judged."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
from scipy import sparse
from scipy.special import huber, logsumexp, xlogy

from .arrays import Array, Matrix, column_deviations, dense, read_matrix

PATH_LENGTH = 100

LOSSES: dict[str, Callable[[Array, Array], Array]] = {
    "squared": lambda y, eta: (y - eta) ** 2 / 2,
    "logistic": lambda y, eta: np.logaddexp(0, eta) - y * eta,
    "binomial": lambda y, eta: np.logaddexp(0, eta) - y * eta,
    "multinomial": lambda y, eta: logsumexp(eta, axis=1) - (y * eta).sum(1),
    "poisson": lambda y, eta: xlogy(y, y) - y * eta - y + np.exp(eta),
    "gamma": lambda y, eta: eta - np.log(y) + y * np.exp(-eta) - 1,
    "tweedie": lambda y, eta: 2 * y * np.exp(-eta / 2) + 2 * np.exp(eta / 2) - 4 * np.sqrt(y),
    "huber": lambda y, eta: huber(1, y - eta),
    "squared-hinge": lambda y, eta: np.maximum(0, 1 - (2 * y - 1) * eta) ** 2,
}


@dataclass(frozen=True)
class Problem:
    data: str
    loss: str
    l1_ratio: float
    depth: float  # the smallest λ, as a share of λ_max
    path_from: float | None = None  # a path's first depth
    target: str = "y"
    intercept: bool = True
    standardize: bool = False
    group_size: int = 1  # neighbouring columns form the groups
    cross_validate: bool = False
    constraint: str = ""  # proxfit's options


@dataclass(frozen=True)
class Fit:
    """For L values of λ and K classes: coefficients (L·K) × p, and L·K intercepts."""

    coefficients: Matrix
    intercepts: Array | float = 0.0


class Instance:
    """A problem with its data. Standardising is done here, by scaling the columns."""

    def __init__(self, problem: Problem, path: Path) -> None:
        self.problem = problem
        with h5py.File(path) as file:
            self.x: Matrix = read_matrix(file["X"])
            self.y: Array = file[problem.target][()]
            self.folds: Array = file["fold"][()]
            self.trials: Array | None = file["trials"][()] if problem.loss == "binomial" else None
        self.rows, self.features = self.x.shape
        self.scales = np.ones(self.features)
        if problem.standardize:
            self.scales = column_deviations(self.x)
            if sparse.issparse(self.x):
                self.x.data /= self.scales[self.x.indices]
            else:
                self.x /= self.scales
        self.response = self._response()
        self.lambda_max = self._lambda_max()
        depths = np.array([problem.depth])
        if problem.path_from:
            depths = np.geomspace(problem.path_from, problem.depth, PATH_LENGTH)
        # Ten digits make λ independent of the BLAS that summed the gradient.
        self.lambdas = np.array([float(f"{value:.9e}") for value in depths * self.lambda_max])

    def _response(self) -> Array:
        """The n × K array that the loss compares with η."""
        if self.problem.loss == "multinomial":
            return np.eye(int(self.y.max()) + 1)[self.y.astype(int)]
        return (self.y if self.trials is None else self.y / self.trials)[:, None]

    def _group_norms(self, rows: Array) -> Array:
        groups = rows.reshape(-1, self.problem.group_size)
        return np.asarray(np.linalg.norm(groups, axis=1))

    def _lambda_max(self) -> float:
        problem = self.problem
        origin = 0.5 if problem.loss == "logistic" else 0.0
        null_mean = self.response.mean(0) if problem.intercept else origin
        gradient = (self.response - null_mean).T @ self.x / self.rows
        largest = self._group_norms(gradient).max() / np.sqrt(problem.group_size)
        return float(largest / (problem.l1_ratio or 1))

    def objectives(self, fit: Fit) -> list[float]:
        """F at each λ; infinite where the solver returned nothing or NaN."""
        classes = self.response.shape[1]
        coefficients = dense(fit.coefficients).reshape(-1, self.features)
        eta = coefficients @ self.x.T + np.reshape(fit.intercepts, (-1, 1))
        ratio = self.problem.l1_ratio
        values = np.full(self.lambdas.size, np.inf)
        for step in range(len(coefficients) // classes):
            rows = slice(step * classes, (step + 1) * classes)
            losses = np.ravel(LOSSES[self.problem.loss](self.response, eta[rows].T))
            l1 = np.sqrt(self.problem.group_size) * self._group_norms(coefficients[rows]).sum()
            penalty = ratio * l1 + (1 - ratio) * (coefficients[rows] ** 2).sum() / 2
            values[step] = np.average(losses, weights=self.trials) + self.lambdas[step] * penalty
        return [float(value) for value in np.where(np.isnan(values), np.inf, values)]
