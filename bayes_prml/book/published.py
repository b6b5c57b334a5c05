"""Figures as printed.

From C. M. Bishop, Pattern Recognition and Machine Learning (Springer, 2006), and M. E. Tipping, Sparse
Bayesian learning and the relevance vector machine (Journal of Machine Learning Research 1, 2001).
"""

from typing import NamedTuple

import numpy as np

# fmt: off
# The ten points of Figure 1.2, to the six decimals in which they are distributed.
TEN_X = np.arange(10)[:, None] / 9
TEN_T = np.array([
    0.349486, 0.830839, 1.007332, 0.971507, 0.133066, 0.166823, -0.848307, -0.445686, -0.563567, 0.261502,
])

# By degree. Early printings head the cubic's column M = 6.
TABLE_1_1 = {
    0: [0.19],
    1: [0.82, -1.27],
    3: [0.31, 7.99, -25.43, 17.37],
    9: [0.35, 232.37, -5321.83, 48568.31, -231639.30, 640042.26, -1061800.52,
        1042400.18, -557682.99, 125201.43],
}

# By the printed ln λ.
TABLE_1_2 = {
    -18: [0.35, 4.74, -0.77, -31.97, -3.89, 55.28, 41.32, -45.95, -91.53, 72.68],
    0: [0.13, -0.05, -0.06, -0.05, -0.03, -0.02, -0.01, -0.00, 0.00, 0.01],
}
# fmt: on


class Scores(NamedTuple):
    """One row of Tipping's tables."""

    svm_error: float
    rvm_error: float
    svm_vectors: float
    rvm_vectors: float


SINC_NOISE_FREE = Scores(0.0100, 0.0070, 36, 9)  # p. 220, largest error
RIPLEY = Scores(10.6, 9.3, 38, 4)  # p. 222, percent

# p. 226. The sinc errors are printed as ten times these.
REGRESSION = {
    "sinc, Gaussian noise": Scores(0.0378, 0.0326, 45.2, 6.7),
    "sinc, uniform noise": Scores(0.0215, 0.0187, 44.3, 7.0),
    "Friedman 1": Scores(2.92, 2.80, 116.6, 59.4),
    "Friedman 2": Scores(4140, 3505, 110.3, 6.9),
    "Friedman 3": Scores(0.0202, 0.0164, 106.5, 11.5),
}
FRIEDMAN_1_PER_INPUT = (0.27, 11.5)

# p. 227, percent.
CLASSIFICATION = {
    "Pima": Scores(20.1, 19.6, 109, 4),
    "banana": Scores(10.9, 10.8, 135.2, 11.4),
    "titanic": Scores(22.1, 23.0, 93.7, 65.3),
    "waveform": Scores(10.3, 10.9, 146.4, 14.6),
    "german": Scores(22.6, 22.2, 411.2, 12.5),
    "image": Scores(3.0, 3.9, 166.6, 34.6),
}
