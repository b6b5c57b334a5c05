"""The arguments and options that several commands share, and the checks of their values."""

import math
from enum import StrEnum
from typing import Annotated

import typer
from typer import Argument, Option

_GAMMA_WORDS = ("learn_per_input", "learn", "scale", "auto")


class Model(StrEnum):
    """The values of --model."""

    rvm = "rvm"
    svm = "svm"
    polynomial = "polynomial"
    linear = "linear"


class Task(StrEnum):
    """The values of --task."""

    regression = "regression"
    classification = "classification"


def parse_gamma(text: str | None, model: Model) -> float | str | None:
    """Read --gamma: a positive number, or a word that the RVM knows."""
    if text is not None and model != Model.rvm:
        raise typer.BadParameter("it is for --model rvm only.", param_hint="'--gamma'")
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


def _job_count(value: int) -> int:
    if value < 1 and value != -1:
        raise typer.BadParameter("give 1 or more, or -1 for one per core.")
    return value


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
Seed = Annotated[int, Option("--seed", min=0, max=2**32 - 1, metavar="N", help="Seeds everything random.")]
Jobs = Annotated[
    int, Option("--jobs", metavar="N", callback=_job_count, help="Worker processes; -1 is one per core.")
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
Missing = Annotated[
    list[str] | None,
    Option("--missing", metavar="VALUE", help="A value that stands for a gap; may be repeated."),
]
