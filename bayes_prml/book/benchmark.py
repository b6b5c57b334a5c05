"""Tipping's protocol: the kernel exp(−‖x − x′‖²/r²), with r and the SVM's constants cross-validated."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.random import RandomState
from sklearn.datasets import make_friedman1, make_friedman2, make_friedman3
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

from bayes_prml.book.published import Scores
from bayes_prml.book.samples import error_percent, rms
from bayes_prml.book.sheet import Sheet
from bayes_prml.core.arrays import Floats
from bayes_prml.core.progress import announce, watching
from bayes_prml.estimators.rvm.rvc import RVC
from bayes_prml.estimators.rvm.rvr import RVR
from bayes_prml.estimators.svm.svc import SVC
from bayes_prml.estimators.svm.svr import SVR

N_SPLITS = 10
RAETSCH_INPUTS = {"banana": 2, "titanic": 3, "waveform": 21, "german": 20, "image": 18}
# r² as a multiple of the number of standardised inputs. Widest first, so a tie goes to the smoother model.
WIDTHS = 2.0 ** np.arange(5, -4, -1)
COSTS = [1, 10, 100, 1000]
TUBES = np.array([0.3, 0.1, 0.03])  # in deviations of the target


class Split(NamedTuple):
    """Training and test rows."""

    X: Floats
    y: Any
    X_test: Floats
    y_test: Any

    def standardised(self) -> "Split":
        scaler = StandardScaler().set_output(transform="default").fit(self.X)
        return Split(scaler.transform(self.X), self.y, scaler.transform(self.X_test), self.y_test)


def sinc(noise: Floats | float) -> Split:
    """sin(x)/x at 100 even points of [−10, 10], tested without noise at 1,000."""
    x, test = np.linspace(-10, 10, 100), np.linspace(-10, 10, 1000)
    return Split(x[:, None], np.sinc(x / np.pi) + noise, test[:, None], np.sinc(test / np.pi))


def friedman(number: int, random: RandomState) -> Split:
    """240 noisy rows of one of Friedman's functions, and 1,000 clean ones."""
    X, y = (make_friedman1, make_friedman2, make_friedman3)[number - 1](1240, random_state=random)
    noise = random.normal(0, 1 if number == 1 else y.std() / 3, 240)
    return Split(X[:240], y[:240] + noise, X[240:], y[240:])


def regression_splits(name: str) -> Iterator[Split]:
    """Ten draws of the named problem."""
    for random in map(RandomState, range(N_SPLITS)):
        if name.startswith("Friedman"):
            yield friedman(int(name[-1]), random).standardised()
        else:
            noise = random.normal(0, 0.1, 100) if "Gaussian" in name else random.uniform(-0.1, 0.1, 100)
            yield sinc(noise).standardised()


def classification_splits(sheet: Sheet, name: str) -> list[Split]:
    """Pima's one split, or the first ten of Rätsch's, whose inputs come scaled."""
    if name == "Pima":
        inputs = ["npreg", "glu", "bp", "skin", "bmi", "ped", "age"]
        return [read_split(sheet, "mass/pima", inputs, "type").standardised()]
    inputs = [f"x{i + 1}" for i in range(RAETSCH_INPUTS[name])]
    table = sheet.read(f"raetsch/{name}", [*inputs, "label"])
    X, y = table[inputs].to_numpy(float), table.label.to_numpy()
    splits = sheet.read(f"raetsch/{name}_train_indices", [f"split{i + 1}" for i in range(N_SPLITS)])
    return [
        Split(X[rows], y[rows], np.delete(X, rows, axis=0), np.delete(y, rows))
        for rows in splits.to_numpy().T
    ]


def read_split(sheet: Sheet, name: str, inputs: list[str], target: str) -> Split:
    """Read a reference set that comes as a training and a test file."""
    train, test = (sheet.read(f"{name}_{part}", [*inputs, target]) for part in ("train", "test"))
    return Split(
        train[inputs].to_numpy(float),
        train[target].to_numpy(),
        test[inputs].to_numpy(float),
        test[target].to_numpy(),
    )


def classify(split: Split) -> Scores:
    """Return the test errors, in percent, and the vectors of both tuned classifiers."""
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    svm, rvm = tuned(SVC(), split, folds, "accuracy", C=COSTS), tuned(RVC(), split, folds, "accuracy")
    errors = (error_percent(model, split.X_test, split.y_test) for model in (svm, rvm))
    return Scores(next(errors), next(errors), len(svm.support_), len(rvm.relevance_))


def regress(split: Split, *, squared: bool) -> Scores:
    """Return the test errors, mean squared or RMS, and the vectors of both tuned regressors."""
    folds, scoring, scale = KFold(5, shuffle=True, random_state=0), "neg_mean_squared_error", split.y.std()
    svm = tuned(
        SVR(tol=1e-3 * scale), split, folds, scoring, C=scale * np.array(COSTS[:-1]), epsilon=scale * TUBES
    )
    rvm = tuned(RVR(variance="book"), split, folds, scoring)
    errors = (rms(model, split.X_test, split.y_test) ** (2 if squared else 1) for model in (svm, rvm))
    return Scores(next(errors), next(errors), len(svm.support_), len(rvm.relevance_))


def tuned(model: Any, split: Split, folds: Any, scoring: str, **grid: Any) -> Any:
    """Choose the width and the rest of the grid on the training rows alone, then refit."""
    squared_widths = WIDTHS * split.X.shape[1]
    # A kernel that does not reach a row's nearest neighbour can only memorise.
    spacing = np.median(NearestNeighbors(n_neighbors=1).fit(split.X).kneighbors()[0])
    grid["gamma"] = 1 / squared_widths[squared_widths >= spacing**2]
    search = GridSearchCV(model, grid, scoring=scoring, cv=folds, error_score="raise")
    with watching(lambda _: None):  # hundreds of small fits would drown the line that says how far we are
        return search.fit(split.X, split.y).best_estimator_


def announced(name: str, splits: Iterable[Split]) -> Iterator[Split]:
    """Pass the splits on, saying how far the work has come."""
    for number, split in enumerate(splits, start=1):
        announce(f"Tipping's benchmark: {name}, split {number}")
        yield split
