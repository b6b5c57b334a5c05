"""How far each kind of number may move when the reports are regenerated elsewhere, and why."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Kind:
    """A number of this kind repeats to within absolute + relative × |value|."""

    name: str
    relative: float
    absolute: float
    reason: str


CLOSED = Kind("closed form", 1e-6, 1e-7, "Only rounding differs, magnified by the conditioning.")
CONVEX = Kind("convex optimum", 5e-3, 5e-3, "The optimum is unique, but a solver stops just short of it.")
CONVEX_COUNT = Kind(
    "count at a convex optimum",
    0.03,
    1.0,
    "Vectors and errors are counted; a borderline row can change sides.",
)
LOCAL = Kind("local optimum", 0.1, 0.02, "Rounding can lead an RVM to another maximum of its evidence.")
LOCAL_ERROR = Kind("error at a local optimum", 0.2, 0.0, "Another maximum fits equally well in other places.")
LOCAL_COUNT = Kind("count at a local optimum", 0.2, 2.0, "Another maximum keeps a few other vectors.")
SAMPLED = Kind(
    "Monte Carlo", 0.03, 0.01, "The same seed gives other draws in another version of the sampler."
)
SAMPLED_LOCAL = Kind(
    "Monte Carlo at a local optimum",
    0.3,
    0.02,
    "The largest of several noisy figures, for vectors that may differ.",
)

KINDS = (CLOSED, CONVEX, CONVEX_COUNT, LOCAL, LOCAL_ERROR, LOCAL_COUNT, SAMPLED, SAMPLED_LOCAL)
