"""Section 1.6: information theory."""

import numpy as np
from numpy.random import RandomState
from scipy import stats

from bayes_prml.book import drawing
from bayes_prml.book.sheet import Page, Sheet
from bayes_prml.core.arrays import Floats
from bayes_prml.information import conditional_entropy, entropy, kl_divergence, mutual_information

PAGE = Page(
    "information",
    "Information theory",
    """Section 1.6. The library's functions take discrete distributions; densities are cut into bins here, and
    the results held against closed forms. Units are nats unless bits are named.""",
)
WIDTH = 0.05
X = np.arange(-12, 12, WIDTH) + WIDTH / 2


def _normalised(density: Floats) -> Floats:
    return np.asarray(density / density.sum())


def _correlated(rho: float) -> Floats:
    """Bin two unit Gaussians of correlation rho."""
    return _normalised(np.exp(-(X[:, None] ** 2) / 2 - (X - rho * X[:, None]) ** 2 / (2 * (1 - rho**2))))


@PAGE.topic("Entropy", "information.entropy")
def discrete_entropy(sheet: Sheet) -> None:
    """Entropy is the mean surprise of an outcome, and in bits the least mean length of a code for it. It
    grows as a distribution spreads, up to the logarithm of the number of states (Figure 1.30)."""
    sheet.equation("1.98", r"\mathrm H[p]=-\sum_i p(x_i)\ln p(x_i)")
    states = np.arange(30)
    with sheet.figure("Three distributions over 30 states with their entropies", 3) as axes:
        for ax, std in zip(axes, (1.5, 5, np.inf), strict=True):
            p = _normalised(np.exp(-(((states - 14.5) / std) ** 2) / 2))
            ax.bar(states, p)
            ax.set(title=f"H = {entropy(p):.2f}", xlabel="state", ylabel="probability", ylim=(0, 0.3))
    uneven = [1 / 2, 1 / 4, 1 / 8, 1 / 16, *[1 / 64] * 4]
    sheet.compare("Eight equal states, bits", entropy(np.full(8, 1 / 8), base=2), 3, 1e-12, "section 1.6")
    sheet.compare("Eight states of ½, ¼, ⅛, ..., bits", entropy(uneven, base=2), 2, 1e-12, "section 1.6")
    sheet.compare("Thirty equal states", entropy(np.full(30, 1 / 30)), 3.40, 0.005, "Figure 1.30")


@PAGE.topic("Differential entropy", "information.entropy")
def differential_entropy(sheet: Sheet) -> None:
    """Finer bins raise the entropy without end, by −ln Δ for bins of width Δ. What is left on taking that off
    is the differential entropy. At a given variance no density has more of it than the Gaussian."""
    sheet.equation(
        "1.103, 1.110", r"\mathrm H[x]=-\int p(x)\ln p(x)\,dx\le\frac12\big(1+\ln2\pi\sigma^2\big)"
    )
    densities = {
        "Gaussian": stats.norm(),
        "Laplace": stats.laplace(scale=0.5**0.5),
        "uniform": stats.uniform(-(3**0.5), 12**0.5),
    }
    widths, finest = np.geomspace(3, 0.003, 30), {}
    with sheet.figure(
        "Binned entropy plus ln Δ against the bin width, for three densities of variance 1"
    ) as ax:
        for name, density in densities.items():
            values = [entropy(np.diff(density.cdf(np.arange(-20, 20, w)))) + np.log(w) for w in widths]
            ax.semilogx(widths, values, label=name)
            finest[name] = values[-1]
            sheet.compare(f"{name}, variance 1", values[-1], density.entropy(), 0.002, "closed form")
        ax.set(xlabel="bin width Δ", ylabel="binned entropy + ln Δ")
        ax.legend()
    sheet.claim("The Gaussian's is the largest.", finest["Gaussian"] == max(finest.values()))


@PAGE.topic("Conditional entropy", "information.conditional_entropy")
def entropy_given(sheet: Sheet) -> None:
    """What is still unknown of y once x is known. Describing both takes the information for x, and then this
    much more. The table is that of exercise 1.39: three of the four pairs of two bits, equally likely."""
    sheet.equation("1.112", r"\mathrm H[x,y]=\mathrm H[y\mid x]+\mathrm H[x]")
    joint = np.array([[1, 1], [0, 1]]) / 3
    sheet.table("p(x, y)", {f"x = {x}": {f"y = {y}": joint[x, y] for y in (0, 1)} for x in (0, 1)})
    given = conditional_entropy(joint)
    sheet.compare("H[y given x]", given, 2 / 3 * np.log(2), 1e-12, "⅔ ln 2")
    sheet.compare(
        "H[y given x] + H[x]", given + entropy(joint.sum(axis=1)), np.log(3), 1e-12, "H[x, y] = ln 3"
    )


@PAGE.topic("Kullback-Leibler divergence", "information.kl_divergence")
def divergence(sheet: Sheet) -> None:
    """The extra information needed when outcomes of p are coded as if they came from q. It is zero only when
    the two are equal, and is not symmetric: too narrow a q costs far more than too wide a one. Here p is the
    unit Gaussian and q one of deviation s, for which KL(p‖q) = ln s + 1/2s² − ½."""
    sheet.equation("1.113", r"\mathrm{KL}(p\,\Vert\,q)=-\int p(x)\ln\frac{q(x)}{p(x)}\,dx")
    spreads = np.geomspace(0.5, 2, 41)
    p, q = _normalised(stats.norm.pdf(X)), np.array([_normalised(stats.norm.pdf(X, 0, s)) for s in spreads])
    forward, backward = np.asarray(kl_divergence(p, q)), np.asarray(kl_divergence(q, p))
    with sheet.figure("The divergence in both directions against the deviation of q") as ax:
        ax.plot(spreads, forward, label="KL(p‖q)")
        ax.plot(spreads, backward, label="KL(q‖p)")
        ax.set(xlabel="deviation s of q", ylabel="nats")
        ax.legend()
    sheet.compare("KL(p‖q) at s = ½", forward[0], 1.5 - np.log(2), 1e-6, "closed form")
    sheet.compare("KL(q‖p) at s = ½", backward[0], np.log(2) - 3 / 8, 1e-6, "closed form")
    sheet.compare("KL(p‖p)", kl_divergence(p, p), 0, 1e-12, "(1.118)")


@PAGE.topic("Divergence and maximum likelihood", "information.kl_divergence", "information.entropy")
def divergence_and_likelihood(sheet: Sheet) -> None:
    """The divergence from the data to a model is the mean negative log likelihood, less an entropy that the
    model cannot change. So the two have the same minimum. The model here is a binomial of ten trials, fitted
    to 200 counts."""
    sheet.equation(
        "1.119",
        r"\mathrm{KL}(p\,\Vert\,q)\simeq\frac1N\sum_{n=1}^N\big(-\ln q(x_n\mid\theta)+\ln p(x_n)\big)",
    )
    counts, rates = RandomState(0).binomial(10, 0.3, 200), np.linspace(0.1, 0.6, 501)
    seen = np.bincount(counts, minlength=11) / len(counts)
    gap = np.asarray(kl_divergence(seen, stats.binom.pmf(np.arange(11), 10, rates[:, None])))
    surprise = -stats.binom.logpmf(counts, 10, rates[:, None]).mean(axis=1)
    with sheet.figure("The divergence and the mean negative log likelihood against the rate") as ax:
        ax.plot(rates, surprise, label="mean negative log likelihood")
        ax.plot(rates, gap, label="divergence from the data")
        ax.axvline(counts.mean() / 10, color=drawing.INK, linestyle="--", linewidth=1)
        ax.set(xlabel="rate θ", ylabel="nats")
        ax.legend(loc="upper left", bbox_to_anchor=(0.42, 1.05))
    sheet.compare(
        "Rate of least divergence", rates[gap.argmin()], counts.mean() / 10, 0.001, "maximum likelihood"
    )
    sheet.compare("Distance between the curves", surprise - gap, entropy(seen), 1e-10, "entropy of the data")


@PAGE.topic("Mutual information", "information.mutual_information", "information.conditional_entropy")
def shared_information(sheet: Sheet) -> None:
    """How far a pair is from independence, and equally how much either one tells of the other. For two
    Gaussians of correlation ρ it is −½ ln(1 − ρ²)."""
    sheet.equation(
        "1.120, 1.121",
        r"\mathrm I[x,y]=\mathrm{KL}\big(p(x,y)\,\Vert\,p(x)p(y)\big)=\mathrm H[y]-\mathrm H[y\mid x]",
    )
    rhos, fine = np.linspace(-0.95, 0.95, 15), np.linspace(-0.96, 0.96, 200)
    with sheet.figure("Mutual information against the correlation") as ax:
        ax.plot(fine, -np.log1p(-(fine**2)) / 2, color=drawing.GREEN, label="closed form")
        ax.plot(rhos, [mutual_information(_correlated(rho)) for rho in rhos], "o", label="binned")
        ax.set(xlabel="correlation ρ", ylabel="nats")
        ax.legend()
    joint = _correlated(0.8)
    product = np.outer(joint.sum(axis=1), joint.sum(axis=0))
    sheet.compare("I at ρ = 0.8", mutual_information(joint), -np.log(0.6), 1e-6, "closed form")
    sheet.compare(
        "The same, as a divergence",
        kl_divergence(joint.ravel(), product.ravel()),
        -np.log(0.6),
        1e-6,
        "closed form",
    )
    sheet.compare("I at ρ = 0", mutual_information(_correlated(0)), 0, 1e-10, "independence")
