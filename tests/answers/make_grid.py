"""Write the data sets under data/ and the optima in data/grid.tsv.

Needs numpy and cvxpy. Each optimum is the objective, evaluated in numpy, at the point that a
conic solver returns: Clarabel, or SCS where that cannot reach its tolerance.
"""

import itertools
import warnings
from dataclasses import dataclass
from pathlib import Path

import cvxpy as cp
import numpy as np

DATA = Path(__file__).parent / "data"
SHAPES = {"tall.csv": (90, 8), "wide.csv": (24, 40)}
CLASSES = 3
HUBER_DELTA, TWEEDIE_POWER = 0.7, 1.3

# Each loss's target columns and options.
LOSSES = {
    "squared": ("real", ""),
    "huber": ("real", f"--huber-delta {HUBER_DELTA}"),
    "logistic": ("binary", ""),
    "squared-hinge": ("binary", ""),
    "binomial": ("successes", "--trials trials"),
    "poisson": ("count", ""),
    "gamma": ("positive", ""),
    "tweedie": ("claim", f"--tweedie-power {TWEEDIE_POWER}"),
    "multinomial": ("class", ""),
    "multinomial counts": ("a,b,c", ""),
}

# The first eight features; any others have the defaults.
FACTORS = [0, 2, 0.5, 1, 1, 3, 1, 0.25]
MEANS = [0, 0.2, -0.1, 0, 0, 0.3, 0, 0]
GROUPS = [1, 2, 1, 3, 2, 2, 4, 4]
GROUP_FACTORS = [1, 0.5, 1, 0, 0.5, 0.5, 2, 2]


@dataclass
class Penalty:
    options: str
    ratio: float = 1
    strength: float = 0  # lambda, or lambda times W for a prior
    prior: bool = False
    factors: tuple = ()
    means: tuple = ()
    groups: tuple = ()
    covariance: bool = False
    across_classes: bool = False


SHAPED = {"factors": FACTORS, "means": MEANS}
GROUPED = {"factors": GROUP_FACTORS, "groups": GROUPS}
PENALTIES = [
    Penalty("--penalty none"),
    Penalty("--lambda 0.03", 1, 0.03),
    Penalty("--penalty ridge --lambda 0.2", 0, 0.2),
    Penalty("--l1-ratio 0.3 --lambda 0.08", 0.3, 0.08),
    Penalty("--lambda 0.02 --feature-table factors.csv", 1, 0.02, **SHAPED),
    Penalty("--lambda 0.04 --feature-table groups.csv", 1, 0.04, **GROUPED),
    Penalty("--l1-ratio 0.6 --lambda 0.05 --feature-table groups.csv", 0.6, 0.05, **GROUPED),
    Penalty("--prior-variance 0.1 --feature-table factors.csv", 0, 10, True, **SHAPED),
    Penalty("--prior-scale 0.4", 1, 2.5, True),
    Penalty("--prior-covariance covariance.csv", 0, 1, True, covariance=True),
    Penalty("--lambda 0.03 --group-classes", 1, 0.03, across_classes=True),
    Penalty(
        "--lambda 0.02 --group-classes --feature-table groups.csv",
        1,
        0.02,
        across_classes=True,
        **GROUPED,
    ),
]

CONSTRAINTS = {
    "": lambda beta: [],
    "--lower 0": lambda beta: [beta >= 0],
    "--lower 0.05 --upper 0.3": lambda beta: [beta >= 0.05, beta <= 0.3],
    "--constraint l2-ball:0.4": lambda beta: [cp.norm(beta, "fro") <= 0.4],
    "--constraint l1-ball:0.8": lambda beta: [cp.sum(cp.abs(beta)) <= 0.8],
    "--constraint simplex:1.5": lambda beta: [beta >= 0, cp.sum(beta) == 1.5],
    "--constraint l2-ball:0.5 --lower -0.1": lambda beta: [
        cp.norm(beta, "fro") <= 0.5,
        beta >= -0.1,
    ],
    "--constraint simplex --upper 0.25": lambda beta: [beta >= 0, beta <= 0.25, cp.sum(beta) == 1],
}


def write_csv(name, columns):
    rows = [",".join(f"{value:g}" for value in row) for row in zip(*columns.values(), strict=True)]
    (DATA / name).write_text("\n".join([",".join(columns), *rows, ""]))


def draw(name, rows, features, random):
    """Correlated columns with unequal scales and means, 40% zeros, and a target for each loss."""
    x = random.normal(size=(rows, features)) + 0.7 * random.normal(size=(rows, 1))
    x = x * random.uniform(0.4, 2, features) + random.uniform(-1, 1, features)
    x = np.round(x * (random.random(x.shape) < 0.6), 2) + 0.0
    beta = np.zeros((features, CLASSES))
    beta[:5] = random.normal(0, 0.35, (5, CLASSES))
    offset = np.round(random.normal(0, 0.3, rows), 2) + 0.0
    eta = x @ beta[:, 0] + offset
    chance, mean = 1 / (1 + np.exp(-eta)), np.exp(eta / 1.5)
    shares = np.exp(x @ beta) / np.exp(x @ beta).sum(1, keepdims=True)
    trials = random.integers(1, 7, rows)
    counts = np.array([random.multinomial(t, s) for t, s in zip(trials, shares, strict=True)])
    columns = {f"x{j + 1}": x[:, j] for j in range(features)} | {
        "weight": random.choice([0, 0.5, 1, 1, 2, 3], rows),
        "offset": offset,
        "trials": trials,
        "fold": random.permutation(rows) % 4 + 1,
        "real": np.round(1 + eta + random.standard_t(4, rows), 2),
        "binary": (random.random(rows) < chance).astype(int),
        "successes": random.binomial(trials, chance),
        "count": random.poisson(2 * mean),
        "positive": np.round(random.gamma(3, mean) + 0.01, 2),
        "claim": np.round(random.poisson(mean) * random.gamma(2, 1, rows), 2),
        "class": np.array([random.choice(CLASSES, p=s) for s in shares]),
        "a": counts[:, 0],
        "b": counts[:, 1],
        "c": counts[:, 2],
    }
    write_csv(name, columns)
    return x, columns


def row_losses(loss, y, eta):
    if loss.startswith("multinomial"):
        return cp.log_sum_exp(eta, axis=1) - cp.sum(cp.multiply(y, eta), axis=1)
    eta, p = eta[:, 0], TWEEDIE_POWER
    linear = cp.multiply(y, eta)
    if loss == "squared":
        return cp.square(y - eta) / 2
    if loss == "huber":
        return cp.huber(y - eta, HUBER_DELTA) / 2
    if loss == "squared-hinge":
        return cp.square(cp.pos(1 - cp.multiply(2 * y - 1, eta)))
    if loss == "poisson":
        return cp.exp(eta) - linear + y * np.log(np.maximum(y, 1)) - y
    if loss == "gamma":
        return cp.multiply(y, cp.exp(-eta)) + eta - np.log(y) - 1
    if loss == "tweedie":
        falling = cp.multiply(y / (p - 1), cp.exp((1 - p) * eta))
        return y ** (2 - p) / ((1 - p) * (2 - p)) + falling + cp.exp((2 - p) * eta) / (2 - p)
    return cp.logistic(eta) - linear


def coded(loss, columns, weights):
    if loss == "binomial":
        return columns["successes"] / columns["trials"], weights * columns["trials"]
    if loss == "multinomial":
        return np.eye(CLASSES)[columns["class"]], weights
    if loss == "multinomial counts":
        counts = np.column_stack([columns[name] for name in "abc"])
        return counts / counts.sum(1, keepdims=True), weights * counts.sum(1)
    return columns[LOSSES[loss][0]].astype(float), weights


def padded(values, size, usual):
    return np.array([*values, *[usual] * (size - len(values))], dtype=float)


def penalty_term(penalty, beta, scales, covariance):
    features, outputs = beta.shape
    if penalty.covariance:
        return cp.sum_squares(np.linalg.inv(np.linalg.cholesky(covariance)) @ beta) / 2
    factors = padded(penalty.factors, features, 1)
    u = np.diag(scales) @ (beta - np.outer(padded(penalty.means, features, 0), np.ones(outputs)))
    total = (1 - penalty.ratio) * cp.sum_squares(np.diag(np.sqrt(factors)) @ u) / 2
    if not penalty.groups and not penalty.across_classes:
        return total + penalty.ratio * cp.sum(np.diag(factors) @ cp.abs(u))
    labels = np.array([*penalty.groups, *range(100 + len(penalty.groups), 100 + features)])
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        whole = u[members, :]
        for block in [whole] if penalty.across_classes else [whole[:, [k]] for k in range(outputs)]:
            total += penalty.ratio * factors[members[0]] * block.size**0.5 * cp.norm(block, "fro")
    return total


def optimum(x, columns, covariance, loss, penalty, constraint, flags):
    rows, features = x.shape
    outputs = CLASSES if loss.startswith("multinomial") else 1
    y, w = coded(loss, columns, columns["weight"] if "--weights weight" in flags else np.ones(rows))
    deviations = np.sqrt(w @ (x - w @ x / w.sum()) ** 2 / w.sum())
    scales = np.ones(features) if penalty.prior or "--no-standardize" in flags else deviations
    beta = cp.Variable((features, outputs))
    eta = x @ beta
    if "--no-intercept" not in flags:
        eta += np.ones((rows, 1)) @ cp.Variable((1, outputs))
    if "--offset offset" in flags:
        eta += columns["offset"][:, None]
    kept = np.flatnonzero(w)
    objective = w[kept] / w.sum() @ row_losses(loss, y[kept], eta[kept, :])
    if penalty.strength:
        noise = 2 if "--noise-variance 2" in flags else 1
        strength = penalty.strength * (noise / w.sum() if penalty.prior else 1)
        objective += strength * penalty_term(penalty, beta, scales, covariance)
    problem = cp.Problem(cp.Minimize(objective), CONSTRAINTS[constraint](beta))
    for tolerance, step in itertools.product([1e-12, 1e-11, 1e-10], [0.99, 0.8]):
        limits = dict.fromkeys(["tol_gap_abs", "tol_gap_rel", "tol_feas"], tolerance)
        try:
            problem.solve(cp.CLARABEL, max_step_fraction=step, max_iter=400, **limits)
        except cp.SolverError:
            continue
        if problem.status == cp.OPTIMAL:
            return objective.value
    problem.solve(cp.SCS, eps_abs=1e-11, eps_rel=1e-11, max_iters=10**6)
    if problem.status == cp.OPTIMAL:
        return objective.value
    raise RuntimeError(f"no accurate optimum for {loss} {penalty.options} {constraint} {flags}")


def choose_flags(loss, penalty, random):
    chances = {
        "--weights weight": 0.7,
        "--offset offset": 0 if loss.startswith("multinomial") else 0.7,
        "--no-intercept": 0.25,
        "--no-standardize": 0 if penalty.prior else 0.3,
        "--noise-variance 2": 0.5 if penalty.prior and loss == "squared" else 0,
    }
    return [flag for flag, chance in chances.items() if random.random() < chance]


def main():
    warnings.simplefilter("ignore")
    random = np.random.default_rng(1)
    sets = {name: draw(name, *shape, random) for name, shape in SHAPES.items()}
    numbers = range(1, 9)
    write_csv("factors.csv", {"feature": numbers, "factor": FACTORS, "prior_mean": MEANS})
    write_csv("groups.csv", {"feature": numbers, "factor": GROUP_FACTORS, "group": GROUPS})
    covariance = np.round(0.2 * 0.6 ** np.abs(np.subtract.outer(numbers, numbers)), 4)
    write_csv("covariance.csv", {f"x{j}": covariance[j - 1] for j in numbers})

    lines = ["data\toptimum\toptions"]
    for name, loss, penalty, constraint in itertools.product(sets, LOSSES, PENALTIES, CONSTRAINTS):
        if penalty.across_classes and not loss.startswith("multinomial"):
            continue
        wide = name == "wide.csv"
        if wide and (not penalty.strength or penalty.covariance or random.random() > 0.15):
            continue
        flags = choose_flags(loss, penalty, random)
        value = optimum(*sets[name], covariance, loss, penalty, constraint, flags)
        target, extra = LOSSES[loss]
        words = [f"--loss {loss.split()[0]} --target {target}", extra, penalty.options, constraint]
        lines.append(f"{name}\t{value:.13g}\t{' '.join(filter(None, words + flags))}")
    (DATA / "grid.tsv").write_text("\n".join([*lines, ""]))


if __name__ == "__main__":
    main()
