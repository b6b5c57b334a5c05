"""The soft margin with a kernel, three ways: slacks (7.21), the hinge (7.44) and the box dual (7.32)."""

from sklearn.datasets import make_moons

from bayes_prml import SVC
from bayes_prml.models.convex import hinge_loss, kernel_features, soft_margin_dual, soft_margin_primal

X, labels = make_moons(80, noise=0.3, random_state=0)
t = 2 * labels - 1
fast = SVC(C=5.0).fit(X, t)
gram = fast.kernel_matrix(X, X)
features = kernel_features(gram)  # any Φ with ΦΦᵀ = K makes a primal the kernel machine's

optima = {
    "slacks": soft_margin_primal(features, t, C=5.0).solve(solver="CLARABEL"),
    "hinge": hinge_loss(features, t, C=5.0).solve(solver="CLARABEL"),
    "dual": soft_margin_dual(gram, t, C=5.0).solve(solver="CLARABEL"),
    "SMO": fast.dual_objective_,
}
for name, optimum in optima.items():
    print(f"{name:7}{optimum:.4f}")
