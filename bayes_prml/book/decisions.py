"""Section 1.5: decisions about classes."""

from itertools import pairwise

import numpy as np
from numpy.random import RandomState
from scipy.special import softmax
from scipy.stats import norm
from sklearn.metrics import log_loss

from bayes_prml.book import drawing
from bayes_prml.book.kinds import CONVEX_COUNT, LOCAL, LOCAL_COUNT
from bayes_prml.book.sheet import Page, Sheet
from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.decision import combine_posteriors, correct_priors, decide, expected_loss
from bayes_prml.estimators.rvm.rvc import RVC
from bayes_prml.estimators.svm.svc import SVC

PAGE = Page(
    "decisions",
    "Decision theory for classes",
    """Section 1.5, on a problem whose truth is known. A test result x is Gaussian with unit variance, about
    +1 for the 30% of patients who have cancer and about −1 for the rest. So every rule's error is an
    integral, and the best possible one can be written down.""",
)
NAMES = ("cancer", "normal")
MEANS, PRIOR = np.array([1.0, -1.0]), np.array([0.3, 0.7])
STEP = 1e-3
X = np.arange(-8, 8, STEP) + STEP / 2
JOINT = PRIOR * norm.pdf(X[:, None], MEANS)
POSTERIOR = JOINT / JOINT.sum(axis=1, keepdims=True)
ZERO_ONE = 1 - np.eye(2)


def _patients(n_rows: int, seed: int, prior: Floats = PRIOR, n_tests: int = 1) -> tuple[Floats, Ints]:
    labels = (np.arange(n_rows) >= round(n_rows * prior[0])).astype(np.intp)
    return RandomState(seed).normal(MEANS[labels, None], 1, (n_rows, n_tests)), labels


def _risk(choice: Ints, loss: Floats = ZERO_ONE) -> float:
    """Integrate (1.80) for the rule that makes these choices along X."""
    losses = expected_loss(POSTERIOR, loss)[np.arange(len(X)), choice]
    return float(losses @ JOINT.sum(axis=1) * STEP)


def _threshold(loss: Floats = ZERO_ONE) -> float:
    """Return the x above which to say cancer, from the two Gaussians' log odds."""
    return float(np.log(loss[1, 0] * PRIOR[1] / (loss[0, 1] * PRIOR[0])) / 2)


def _mistakes(threshold: Floats | float) -> Floats:
    return np.asarray(PRIOR[0] * norm.cdf(threshold, MEANS[0]) + PRIOR[1] * norm.sf(threshold, MEANS[1]))


@PAGE.topic("Fewest misclassifications", "decision.decide")
def fewest_misclassifications(sheet: Sheet) -> None:
    """Wherever a rule says one class, the other's joint density counts against it (Figure 1.24). So it should
    say the class of larger posterior, and the shaded area is the least error that any rule can have."""
    sheet.equation(
        "1.78",
        r"p(\text{mistake})=\int_{\mathcal R_1}p(x,\mathcal C_2)\,dx"
        r"+\int_{\mathcal R_2}p(x,\mathcal C_1)\,dx",
    )
    choice, _ = decide(POSTERIOR)
    with sheet.figure("The joint densities, and the error of every threshold", 2) as (left, right):
        left.plot(X, JOINT, label=NAMES)
        left.fill_between(X, JOINT.min(axis=1), color="0.8", label="unavoidable error")
        left.set(xlabel="x", ylabel="p(x, class)", xlim=(-4, 4))
        left.legend()
        right.plot(X, _mistakes(X), color=drawing.INK)
        right.plot(X[choice == 0].min(), _risk(choice), "o", color=drawing.ORANGE, label="largest posterior")
        right.set(xlabel="threshold on x", ylabel="p(mistake)", xlim=(-4, 4), ylim=(0, 0.75))
        right.legend()
    sheet.compare("Error of the largest posterior", _risk(choice), _mistakes(X).min(), 1e-6, "best threshold")


@PAGE.topic("Loss matrices", "decision.decide", "decision.expected_loss")
def loss_matrices(sheet: Sheet) -> None:
    """In Figure 1.25 a missed cancer costs 1,000 and a false alarm 1. The rule of least expected loss accepts
    many cheap mistakes to avoid a few dear ones, and needs no new model: only the posteriors."""
    sheet.equation("1.81", r"j^\star=\arg\min_j\sum_k L_{kj}\,p(\mathcal C_k\mid\mathbf x)")
    loss = np.array([[0.0, 1000], [1, 0]])
    rules = {"largest posterior": decide(POSTERIOR)[0], "least expected loss": decide(POSTERIOR, loss)[0]}
    with sheet.figure("The expected loss of each decision along x") as ax:
        ax.semilogy(X, expected_loss(POSTERIOR, loss), label=[f"say {name}" for name in NAMES])
        ax.set(xlabel="x", ylabel="expected loss", xlim=(-5, 3), ylim=(1e-3, 2e3))
        ax.legend()
    sheet.table(
        "Rule", {name: {"p(mistake)": _risk(c), "expected loss": _risk(c, loss)} for name, c in rules.items()}
    )
    ours = X[rules["least expected loss"] == 0].min()
    sheet.compare("Threshold on x", ours, _threshold(loss), STEP, "closed form")


@PAGE.topic("The reject option", "decision.decide")
def reject_option(sheet: Sheet) -> None:
    """Mistakes gather where no posterior is near one. Passing on every row whose largest posterior is below
    θ, to a person or a further test, lowers the error on the rest (Figure 1.26)."""
    sheet.equation("section 1.5.3", r"\text{reject }\mathbf x\iff\max_k p(\mathcal C_k\mid\mathbf x)<\theta")
    mass, thresholds, rows = JOINT.sum(axis=1) * STEP, np.arange(50, 100) / 100, {}
    for theta in thresholds:
        choice, rejected = decide(POSTERIOR, reject_below=theta)
        wrong = np.average(1 - POSTERIOR[np.arange(len(X)), choice], weights=mass * ~rejected)
        rows[theta] = {"rejected, %": 100 * mass[rejected].sum(), "error on the rest, %": 100 * wrong}
    rejected_share, errors = np.array([list(row.values()) for row in rows.values()]).T
    with sheet.figure("The reject region, and the error against the share rejected", 2) as (left, right):
        left.plot(X, POSTERIOR, label=NAMES)
        left.fill_between(X, 1, where=decide(POSTERIOR, reject_below=0.9)[1], color="0.88", label="rejected")
        left.set(title="θ = 0.9", xlabel="x", ylabel="posterior", xlim=(-4, 4))
        left.legend(loc="center left")
        right.plot(rejected_share, errors, color=drawing.INK)
        right.set(title="θ from 0.5 to 0.99", xlabel="rejected, %", ylabel="error on the rest, %")
    sheet.table("θ", {theta: rows[theta] for theta in (0.5, 0.7, 0.9, 0.99)})
    sheet.claim("The error on the rest falls as θ rises.", all(a > b for a, b in pairwise(errors)))
    sheet.claim("It never exceeds 1 − θ.", np.all(errors <= 100 * (1 - thresholds)))


@PAGE.topic("Correcting for class priors", "decision.correct_priors", "RVC")
def class_priors(sheet: Sheet) -> None:
    """A rare class is best learned from a balanced sample, whose posteriors then overstate it. Dividing by
    the sample's class rates and multiplying by the true ones mends them. Here a linear RVM learns from 200
    rows of each class, and is used where 2% have cancer."""
    sheet.equation(
        "1.82", r"p(\mathcal C_k\mid\mathbf x)\propto p(\mathbf x\mid\mathcal C_k)\,p(\mathcal C_k)"
    )
    even, rare = np.array([0.5, 0.5]), np.array([0.02, 0.98])
    model = RVC(kernel="linear").fit(*_patients(400, 0, even))

    def posteriors(x: Floats) -> dict[str, Floats]:
        learned = model.predict_proba(x)
        return {
            "as learned": learned,
            "corrected": correct_priors(learned, trained=even, actual=rare),
            "true": softmax(np.log(rare) + norm.logpdf(x, MEANS), axis=1),
        }

    with sheet.figure("The probability of cancer as learned, corrected and true") as ax:
        for name, proba in posteriors(X[::20, None]).items():
            ax.plot(X[::20], proba[:, 0], "--" if name == "true" else "-", label=name)
        ax.set(xlabel="x", ylabel="p(cancer given x)", xlim=(-4, 5))
        ax.legend()
    x, labels = _patients(20_000, 1, rare)
    losses = {name: log_loss(labels, proba) for name, proba in posteriors(x).items()}
    sheet.table(
        "Posterior",
        {name: {"log loss": loss} for name, loss in losses.items()},
        {"as learned": LOCAL, "corrected": LOCAL},
    )
    sheet.compare("Corrected log loss", losses["corrected"], losses["true"], 0.01, "true posterior", None)


@PAGE.topic("Combining models", "decision.combine_posteriors", "RVC")
def combining_models(sheet: Sheet) -> None:
    """Two tests that are independent once the class is known can be modelled apart, and their posteriors
    multiplied. The prior is then counted twice, so it is divided out once. Each model is a linear RVM on 400
    rows."""
    sheet.equation(
        "1.85",
        r"""p(\mathcal C_k\mid x_1,x_2)\propto
        \frac{p(\mathcal C_k\mid x_1)\,p(\mathcal C_k\mid x_2)}{p(\mathcal C_k)}""",
    )
    (train, known), (test, labels) = _patients(400, 0, n_tests=2), _patients(20_000, 1, n_tests=2)
    apart = [RVC(kernel="linear").fit(train[:, [i]], known).predict_proba(test[:, [i]]) for i in (0, 1)]
    probas = {
        "first test": apart[0],
        "second test": apart[1],
        "combined": combine_posteriors(apart, prior=PRIOR),
    }
    rows = {
        name: {"error, %": 100 * np.mean(decide(p)[0] != labels), "log loss": log_loss(labels, p)}
        for name, p in probas.items()
    }
    sheet.table("Model", rows, LOCAL)
    best = softmax(np.log(PRIOR) + norm.logpdf(test[:, :, None], MEANS).sum(axis=1), axis=1)
    sheet.compare(
        "Combined log loss",
        rows["combined"]["log loss"],
        log_loss(labels, best),
        0.01,
        "true posterior",
        None,
    )


@PAGE.topic("Generative, discriminative and discriminant", "decision.decide", "RVC", "SVC")
def three_ways_to_classify(sheet: Sheet) -> None:
    """Three approaches to the same 400 rows, each learning less than the last. The generative one fits a
    Gaussian to each class and applies Bayes' theorem; it alone knows p(x), and so can spot an odd input. The
    discriminative one, an RVM, learns the posterior. The discriminant, an SVM, learns only a boundary, so it
    can use none of the tools above. Errors are integrals over the true distribution."""
    x, labels = _patients(400, 0)
    gaussians = [norm(*norm.fit(x[labels == k, 0])) for k in (0, 1)]
    joint = np.column_stack([np.mean(labels == k) * gaussians[k].pdf(X) for k in (0, 1)])
    generative = joint / joint.sum(axis=1, keepdims=True)
    discriminative = RVC(kernel="linear").fit(x, labels).predict_proba(X[:, None])
    discriminant = SVC(kernel="linear").fit(x, labels).predict(X[:, None])
    with sheet.figure("What each of the three approaches learns", 3) as axes:
        axes[0].plot(X, joint, label=NAMES)
        axes[0].legend()
        axes[1].plot(X, discriminative)
        axes[2].plot(X, discriminant, color=drawing.INK)
        axes[2].set_yticks([0, 1], NAMES)
        titles = ("generative: p(x, class)", "discriminative: p(class given x)", "discriminant: the class")
        for ax, title in zip(axes, titles, strict=True):
            ax.set(title=title, xlabel="x", xlim=(-4, 4))
    least = 100 * _mistakes(_threshold())
    sheet.compare("Generative error, %", 100 * _risk(decide(generative)[0]), least, 1, "least possible")
    sheet.compare(
        "Discriminative error, %",
        100 * _risk(decide(discriminative)[0]),
        least,
        1,
        "least possible",
        LOCAL_COUNT,
    )
    sheet.compare(
        "Discriminant error, %", 100 * _risk(discriminant), least, 1, "least possible", CONVEX_COUNT
    )
