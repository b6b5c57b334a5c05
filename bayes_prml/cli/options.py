"""The arguments and options that several commands share, and the checks of their values."""

import math
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

_GAMMA_WORDS = ("learn_per_input", "learn", "scale", "auto")


class Model(StrEnum):
    """The values of --model."""

    auto = "auto"
    rvm = "rvm"
    svm = "svm"
    polynomial = "polynomial"
    linear = "linear"


class Task(StrEnum):
    """The values of --task."""

    regression = "regression"
    classification = "classification"


class Likelihood(StrEnum):
    """The values of --likelihood."""

    gaussian = "gaussian"
    student = "student"
    poisson = "poisson"
    negative_binomial = "negative_binomial"
    gamma = "gamma"
    tweedie = "tweedie"


class Noise(StrEnum):
    """The values of --noise."""

    constant = "constant"
    varying = "varying"
    little = "little"


class Precisions(StrEnum):
    """The values of --precisions."""

    each = "each"
    tied = "tied"


class Transform(StrEnum):
    """The values of --transform."""

    none = "none"
    log = "log"
    sqrt = "sqrt"


_OF_ONE_MODEL = {
    **dict.fromkeys(("gamma", "precisions"), (Model.rvm,)),
    **dict.fromkeys(
        ("additive", "max_functions", "censored", "order", "increasing", "decreasing"), (Model.auto,)
    ),
    "degree": (Model.polynomial,),
}


def model_of(given: dict[str, Any]) -> Model:
    """Return the model that was named or, failing that, the one that the other options imply."""
    plain = given.get("gamma") is not None or given.get("precisions") is not None
    return Model(given.get("model") or (Model.rvm if plain else Model.auto))


def require_apt(given: dict[str, Any]) -> None:
    """Refuse an option that the model or the task has no use for."""
    owners = dict.fromkeys(("likelihood", "noise", "transform", "exposure"), (Model.auto, Model.rvm))
    if given.get("gamma") is not None and given.get("precisions") == Precisions.tied:
        raise typer.BadParameter(
            "with --precisions tied the evidence learns the widths.", param_hint="'--gamma'"
        )
    for name, models in (owners | _OF_ONE_MODEL).items():
        if given.get(name) not in (None, ()) and given[name] is not False and model_of(given) not in models:
            raise typer.BadParameter(
                f"it is for --model {' or '.join(models)} only.", param_hint=f"'--{name.replace('_', '-')}'"
            )
    if given.get("order") and (
        other := for_amounts(given) or (given["task"] == Task.regression and "--task regression")
    ):
        raise typer.BadParameter(f"it is for classes, and {other} is for amounts.", param_hint="'--order'")
    if (flag := for_amounts(given)) and given["task"] == Task.classification:
        raise typer.BadParameter(
            "it is for amounts, and not for --task classification.", param_hint=f"'{flag}'"
        )


def for_amounts(given: dict[str, Any]) -> str | None:
    """Return the first flag given which says that the target is an amount."""
    names = ("likelihood", "noise", "transform", "y_std", "exposure", "censored")
    return next((f"--{name.replace('_', '-')}" for name in names if given.get(name) is not None), None)


def parse_gamma(text: str | None) -> float | str | None:
    """Read --gamma: a positive number, or a word that the RVM knows."""
    if text is None or text in _GAMMA_WORDS:
        return text
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        wanted = f"a positive number or one of {', '.join(_GAMMA_WORDS)}"
        raise typer.BadParameter(f"{text!r} is not {wanted}.", param_hint="'--gamma'")
    return value


def probability(value: float | None) -> float | None:
    """Refuse what is not a probability, NaN included."""
    if value is not None and not 0 <= value <= 1:
        raise typer.BadParameter(f"{value:g} is not a probability between 0 and 1; write 90% as 0.9.")
    return value


def _level(value: float | None) -> float | None:
    if value is not None and not 0 < value < 1:
        raise typer.BadParameter(f"{value:g} is not above 0 and below 1; write 90% as 0.9.")
    return value


def _job_count(value: int | None) -> int | None:
    if value is not None and value < 1 and value != -1:
        raise typer.BadParameter("give 1 or more, or -1 for one per core.")
    return value


ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model file, or the folder that fit wrote.")]
Data = Annotated[
    str,
    Argument(
        metavar="DATA",
        help="A text, workbook, Parquet, ARFF or svmlight file, or a Parquet folder; - reads standard input.",
    ),
]
Target = Annotated[str, Option("--target", metavar="COL", help="The column to predict.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]

TaskOption = Annotated[
    Task | None, Option("--task", help="By default text or a few whole numbers mean classification.")
]
Columns = Annotated[
    list[str] | None, Option("--columns", metavar="COLS", help="Use only these inputs, as in a,b,c.")
]
Drop = Annotated[list[str] | None, Option("--drop", metavar="COLS", help="Leave these inputs out.")]
Categorical = Annotated[
    list[str] | None, Option("--categorical", metavar="COLS", help="Take these columns as categories.")
]
Group = Annotated[
    str | None, Option("--group", metavar="COL", help="Hold out whole subjects, which this column names.")
]
Time = Annotated[
    str | None,
    Option("--time", metavar="COL", help="Score forecasts: hold out later dates or numbers of this column."),
]
Weight = Annotated[
    str | None, Option("--weight", metavar="COL", help="How many observations each row stands for.")
]
YStd = Annotated[
    str | None, Option("--y-std", metavar="COL", help="Each row's known measurement error, as a deviation.")
]
Exposure = Annotated[
    str | None,
    Option("--exposure", metavar="COL", help="What the mean is in proportion to, such as years insured."),
]
Censored = Annotated[
    str | None,
    Option(
        "--censored",
        metavar="COL",
        help="1 where the truth is at least the target, -1 at most, and 0 exactly.",
    ),
]
Order = Annotated[
    str | None,
    Option("--order", metavar="CLASSES", help="The classes from the lowest up, as in low,mid,high."),
]
Increasing = Annotated[
    list[str] | None,
    Option("--increasing", metavar="COLS", help="The prediction must never fall with these."),
]
Decreasing = Annotated[
    list[str] | None,
    Option("--decreasing", metavar="COLS", help="The prediction must never rise with these."),
]
LikelihoodOption = Annotated[
    Likelihood | None,
    Option(
        "--likelihood",
        help="For the RVM: student withstands outliers; then two for counts, and two for skewed amounts.",
    ),
]
NoiseOption = Annotated[
    Noise | None,
    Option("--noise", help="For the RVM: whether the noise varies with the inputs, or is next to none."),
]
TransformOption = Annotated[
    Transform | None, Option("--transform", help="For the RVM: model a skewed target on this scale.")
]
Level = Annotated[
    float | None,
    Option(
        "--level",
        metavar="P",
        callback=_level,
        help="The share that an interval holds; by default the model's own, or 0.95.",
    ),
]
Loss = Annotated[
    Path | None,
    Option("--loss", metavar="FILE", help="A table of costs: true classes down, predicted across."),
]
Seed = Annotated[int, Option("--seed", min=0, max=2**32 - 1, metavar="N", help="Seeds everything random.")]
Jobs = Annotated[
    int | None,
    Option(
        "--jobs",
        metavar="N",
        callback=_job_count,
        help="Worker processes; -1 is one per core.",
    ),
]
Scheduler = Annotated[
    str | None, Option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster instead.")
]

Encoding = Annotated[
    str | None, Option("--encoding", metavar="NAME", help="The text encoding, as in cp1250.")
]
Separator = Annotated[str | None, Option("--separator", metavar="CHAR", help="What stands between cells.")]
Decimal = Annotated[str | None, Option("--decimal", metavar="CHAR", help="The decimal mark: . or ,")]
DayFirst = Annotated[
    bool | None,
    Option("--day-first/--month-first", show_default=False, help="How to read a date like 03/04/2020."),
]
Sheet = Annotated[str | None, Option("--sheet", metavar="NAME", help="The sheet of a workbook.")]
HeaderRow = Annotated[
    int | None, Option("--header-row", metavar="N", help="The row that holds the names, counted from 1.")
]
NoHeader = Annotated[bool, Option("--no-header", help="The file has no names; call them column1, column2...")]
Names = Annotated[
    str | None,
    Option("--names", metavar="COLS", help="Name the columns of a file without a header, as in a,b,c."),
]
KeepCodes = Annotated[
    bool, Option("--keep-codes", help="Fit a number such as -999 as it stands, and not as a code for a gap.")
]
Force = Annotated[bool, Option("--force", help="Replace files that bayes-prml did not write, too.")]
Missing = Annotated[
    list[str] | None,
    Option("--missing", metavar="VALUE", help="A value that stands for a gap; may be repeated."),
]
