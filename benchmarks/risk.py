"""The mixture of experts against R's flexmix, and best subset against all subsets in R, on the same table.

    ./run python benchmarks/risk.py [ROWS]

Needs Rscript with flexmix (Debian: r-cran-flexmix). Both sides get one core. All 8,192 subsets
would take R most of an hour, so it fits a random 64 and the time is scaled up; the tests check
on a smaller table that the two searches choose alike. flexmix runs at its default tolerance, where
it may stop before the experts have parted, and again at one that lets it go on.
"""

import subprocess
import sys
import tempfile
import time

import numpy as np
from scipy.special import expit
from threadpoolctl import threadpool_limits

from overread.classifiers import MixtureOfExperts
from overread.reducers.subset import best_subset

PEER = """
suppressMessages(library(flexmix))
d <- read.csv(commandArgs(TRUE)[1]); x <- as.matrix(d[-1]); set.seed(0)
subsets <- system.time(for (i in sample(2^13, 64) - 1) {
  glm.fit(cbind(1, x[, bitwAnd(i, 2^(0:12)) > 0, drop = FALSE]), d$y, family = binomial())
})[["elapsed"]] * 2^13 / 64
vars <- paste(colnames(x), collapse = "+")
for (tolerance in c(1e-6, 1e-9)) {
  took <- system.time(fit <- flexmix(as.formula(paste("cbind(y, 1 - y) ~", vars)), data = d, k = 2,
    model = FLXMRglm(family = "binomial"), concomitant = FLXPmultinom(as.formula(paste("~", vars))),
    control = list(tolerance = tolerance)))[["elapsed"]]
  cat(sprintf("%g %.1f %.2f %d\\n", tolerance, took, logLik(fit), fit@iter))
}
cat(subsets)
"""


def screening_table(rows: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """13 correlated variables, of which six act differently in two subgroups."""
    random = np.random.default_rng(seed)
    X = (random.normal(size=(rows, 13)) + 0.5 * random.normal(size=(rows, 1))).round(3)
    second = random.random(rows) < expit(1.5 * X[:, 0] - 0.5 * X[:, 1] - 0.5)
    experts = X[:, :6] @ [[0.1, 0.4], [0, 0.8], [0.3, -0.5], [0, 0.4], [-0.2, 0.3], [0.1, -0.6]] + [-2.5, -0.3]
    return X, (random.random(rows) < expit(np.where(second, experts[:, 1], experts[:, 0]))).astype(int)


def timed(work):
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def main() -> None:
    X, y = screening_table(int(sys.argv[1]) if sys.argv[1:] else 126_532)
    with threadpool_limits(1):
        mixture, mixture_s = timed(lambda: MixtureOfExperts().freeze(X, y))
        subset, subset_s = timed(lambda: best_subset(X, y == 1))
    likelihood = mixture(X)[np.arange(len(y)), y].sum()
    print(
        f"Overread: mixture {mixture_s:.2f} s, log likelihood {likelihood:.2f}; {subset} in {subset_s:.2f} s",
        flush=True,
    )
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        header = ",".join(["y", *(f"x{n}" for n in range(13))])
        np.savetxt(file.name, np.column_stack([y, X]), "%g", ",", header=header, comments="")
        command = ["env", "OPENBLAS_NUM_THREADS=1", "Rscript", "-", file.name]
        output = subprocess.run(command, input=PEER, stdout=subprocess.PIPE, text=True, check=True).stdout
    *fits, all_subsets_s = output.splitlines()
    for tolerance, seconds, reached, steps in map(str.split, fits):
        ratio = float(seconds) / mixture_s
        print(f"flexmix at tolerance {tolerance}: {seconds} s, {steps} steps, log likelihood {reached}: {ratio:.0f}x")
    print(f"all subsets in R: {float(all_subsets_s):.0f} s: {float(all_subsets_s) / subset_s:.0f}x")


if __name__ == "__main__":
    main()
