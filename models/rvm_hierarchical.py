"""The full ARD model, with a proper prior on every precision: which inputs matter, and how sure is that?"""

import numpy as np

from bayes_prml.checks import sample_statement
from bayes_prml.models.bayesian import Hyperprior, gaussian_regression

rng = np.random.default_rng(0)
design = rng.normal(size=(20, 4))  # any basis will do; for an RVM, columns of the kernel matrix
t = design @ [1.5, 0, 0, -1] + rng.normal(0, 1, len(design))

# An array as the mean gives each weight its own α. The default is the non-centred form, w = z / √α.
statement = gaussian_regression(
    design,
    t,
    weight_precision=Hyperprior(np.full(4, 10.0)),
    noise_precision=Hyperprior(1.0),
    names=["strong", "idle", "idle too", "weaker"],
)
posterior = sample_statement(statement, draws=150, random_state=0).posterior

for name in ("w", "alpha"):
    print(
        posterior[name].quantile([0.05, 0.5, 0.95], ("chain", "draw")).to_pandas().round(2).rename_axis(name)
    )
