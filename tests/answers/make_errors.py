"""Write standard errors on data/tall.csv to data/errors.tsv, intercepts first.

Needs pandas and statsmodels. Run it after make_grid.py.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm

DATA = Path(__file__).parent / "data"
everything = pd.read_csv(DATA / "tall.csv")
table = everything[everything["weight"] > 0]
weights = table["weight"].to_numpy()


def design(rows):
    return sm.add_constant(rows.filter(regex="^x").to_numpy())


def glm(target, family, x=None):
    x = design(table) if x is None else x
    model = sm.GLM(target, x, family, offset=table["offset"], var_weights=weights)
    return model.fit(tol=1e-14, maxiter=1000).bse


def multinomial():
    """statsmodels fixes the first class at 0; centre its covariance over the classes."""
    fit = sm.MNLogit(everything["class"].to_numpy(), design(everything)).fit(tol=1e-14, disp=0)
    centre = np.kron((np.eye(3) - 1 / 3)[:, 1:], np.eye(9))
    return np.sqrt(np.diag(centre @ fit.cov_params() @ centre.T)).reshape(3, 9).T.ravel()


def posterior(precision, target, derivatives):
    """Newton's method on the negative log posterior, with a flat prior on the intercept."""
    x, beta = design(table), np.zeros(9)
    precision = np.pad(precision, (1, 0))
    for _ in range(50):
        slope, curvature = derivatives(x @ beta + table["offset"].to_numpy(), target.to_numpy())
        hessian = x.T @ (x * (weights * curvature)[:, None]) + precision
        beta -= np.linalg.solve(hessian, x.T @ (weights * slope) + precision @ beta)
    return np.sqrt(np.diag(np.linalg.inv(hessian)))


log, families = sm.families.links.Log(), sm.families
covariance = pd.read_csv(DATA / "covariance.csv").to_numpy()
CASES = {
    "squared --target real --penalty none": glm(table["real"], families.Gaussian()),
    "squared --target real --penalty none --no-intercept": [
        0,
        *glm(table["real"], families.Gaussian(), design(table)[:, 1:]),
    ],
    "logistic --target binary --penalty none": glm(table["binary"], families.Binomial()),
    "binomial --target successes --trials trials --lambda 0": glm(
        np.column_stack([table["successes"], table["trials"] - table["successes"]]),
        families.Binomial(),
    ),
    "poisson --target count --penalty none": glm(table["count"], families.Poisson()),
    "gamma --target positive --penalty none": glm(table["positive"], families.Gamma(log)),
    "tweedie --target claim --penalty none": glm(table["claim"], families.Tweedie(log, 1.5)),
    "squared --target real --prior-variance 0.05 --noise-variance 2": posterior(
        np.eye(8) / 0.05, table["real"], lambda eta, y: ((eta - y) / 2, 0.5)
    ),
    "poisson --target count --prior-covariance covariance.csv": posterior(
        np.linalg.inv(covariance), table["count"], lambda eta, y: (np.exp(eta) - y, np.exp(eta))
    ),
}
rows = {f"--loss {case} --weights weight --offset offset": CASES[case] for case in CASES}
rows["--loss multinomial --target class --penalty none"] = multinomial()
lines = [f"{case}\t{' '.join(f'{e:.9g}' for e in errors)}" for case, errors in rows.items()]
(DATA / "errors.tsv").write_text("\n".join(["options\terrors", *lines, ""]))
