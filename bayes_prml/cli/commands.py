"""The commands. Each imports its workflow only when it runs, so that --help and --version answer at once."""

import csv
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from bayes_prml._version import __version__
from bayes_prml.cli import options as o
from bayes_prml.cli.terminal import CHECK_CODES, command, say, saying_whole, tell, working

if TYPE_CHECKING:
    from bayes_prml.tables.files.source import ReadOptions
    from bayes_prml.workflows.recipes import Recipe
    from bayes_prml.workflows.request import Request

# Without Rich's markup, help is quick and a user's brackets survive in error messages.
app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _show_version(asked: bool) -> None:
    if asked:
        say(f"bayes-prml {__version__}")
        raise typer.Exit


@app.callback()
def bayes_prml(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Small models with honest error bars, from a table and without tuning.

    Exit codes: 0 success, 1 a failed check, 2 bad input, 3 an inconclusive check.
    """


@app.command()
def demo(
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Where to write; by default a new temporary folder.")
    ] = None,
) -> None:
    """Fit, check and predict on real data that come with scikit-learn."""
    start = perf_counter()
    with command():
        with working():
            from bayes_prml.cli import summaries
            from bayes_prml.workflows import demo as workflow

            shown = workflow.demo(out)
        _tell_all(summaries.remarks(shown.fitted.content))
        say(summaries.demo_text(shown, perf_counter() - start))
    raise typer.Exit(CHECK_CODES[shown.fitted.content.check.status])


@app.command()
def fit(
    context: typer.Context,
    data: o.Data,
    target: o.Target,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for model.npz and report.html.")],
    model: Annotated[
        o.Model | None, Option(help="The kind of model; by default auto, or rvm with --gamma.")
    ] = None,
    check: Annotated[
        bool, Option("--check", help="Hold the fit against its PyMC or CVXPY statement.")
    ] = False,
    as_json: o.Json = False,
    gamma: Annotated[
        str | None,
        Option(
            "--gamma",
            metavar="GAMMA",
            help="For --model rvm: learn_per_input (default), learn, scale or a number.",
        ),
    ] = None,
    precisions: Annotated[
        o.Precisions | None,
        Option(help="For --model rvm: one precision for each weight (default), or for each term."),
    ] = None,
    additive: Annotated[
        bool,
        Option(
            "--additive", help="For --model auto: no interactions, so that the curves are the whole model."
        ),
    ] = False,
    max_functions: Annotated[
        int | None, Option(min=1, metavar="N", help="For --model auto: end with at most so many functions.")
    ] = None,
    degree: Annotated[
        int | None, Option(min=0, metavar="N", help="For the polynomial; by default the evidence chooses it.")
    ] = None,
    task: o.TaskOption = None,
    columns: o.Columns = None,
    drop: o.Drop = None,
    categorical: o.Categorical = None,
    likelihood: o.LikelihoodOption = None,
    noise: o.NoiseOption = None,
    transform: o.TransformOption = None,
    group: o.Group = None,
    time: o.Time = None,
    weight: o.Weight = None,
    y_std: o.YStd = None,
    exposure: o.Exposure = None,
    censored: o.Censored = None,
    order: o.Order = None,
    increasing: o.Increasing = None,
    decreasing: o.Decreasing = None,
    level: o.Level = None,
    loss: o.Loss = None,
    folds: Annotated[
        int | None,
        Option(min=2, metavar="N", help="Folds to score on; by default 5, or one split above 2,000 rows."),
    ] = None,
    seed: o.Seed = 0,
    jobs: o.Jobs = None,
    scheduler: o.Scheduler = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    day_first: o.DayFirst = None,
    sheet: o.Sheet = None,
    header_row: o.HeaderRow = None,
    no_header: o.NoHeader = False,
    names: o.Names = None,
    missing: o.Missing = None,
    keep_codes: o.KeepCodes = False,
    force: o.Force = False,
) -> None:
    """Fit a model to a table, and write it with a report."""
    o.require_apt(context.params)
    start, width = perf_counter(), o.parse_gamma(gamma)
    with command():
        with working():
            from bayes_prml.cli import summaries
            from bayes_prml.workflows import targets as workflow
            from bayes_prml.workflows.parallel import workers

            recipe = _recipe(
                context.params,
                model=o.model_of(context.params).value,
                gamma=width,
                degree=degree,
                tied=precisions == o.Precisions.tied,
                additive=additive,
                max_functions=max_functions,
            )
            with workers(jobs or 1, scheduler):
                outcomes = workflow.fit_each(_request(context), recipe, out, check=check)
        _tell_all([*dict.fromkeys(line for each in outcomes for line in summaries.remarks(each.content))])
        say(summaries.fits(outcomes, perf_counter() - start, out, as_json=as_json))
    codes = {CHECK_CODES[each.content.check.status] for each in outcomes if check} - {0}
    raise typer.Exit(min(codes, default=0))


@app.command()
def predict(
    context: typer.Context,
    model: o.ModelFile,
    data: o.Data,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write here, not to standard output.")] = None,
    level: o.Level = None,
    loss: o.Loss = None,
    reject_below: Annotated[
        float | None,
        Option(metavar="P", callback=o.probability, help="Leave a row undecided if no class reaches P."),
    ] = None,
    explain: Annotated[bool, Option("--explain", help="Add each row's three strongest reasons.")] = False,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    day_first: o.DayFirst = None,
    sheet: o.Sheet = None,
    header_row: o.HeaderRow = None,
    no_header: o.NoHeader = False,
    names: o.Names = None,
    missing: o.Missing = None,
    force: o.Force = False,
) -> None:
    """Add a saved model's predictions to a table, as CSV."""
    out = None if out == Path("-") else out
    with command(), saying_whole() if out is None else nullcontext(out) as destination:
        with working():
            from bayes_prml.errors import counted
            from bayes_prml.workflows import predict as workflow

            reading = _reading(context.params)
            made = workflow.predict(
                model,
                data,
                destination,
                reading=reading,
                loss=loss,
                reject_below=reject_below,
                level=level,
                explain=explain,
                force=force,
            )
        _tell_all([f"Note: {notice}" for notice in made.notices])
        if out is not None:
            tell(f"Wrote {counted(made.n_rows, 'row')} to {out}")


@app.command()
def forecast(
    context: typer.Context,
    data: o.Data,
    target: o.Target,
    time: Annotated[str, Option(metavar="COL", help="The dates, or the numbers that count time.")],
    horizon: Annotated[int, Option(min=1, metavar="N", help="How many steps to forecast.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for forecast.csv and report.html.")],
    future: Annotated[
        str | None, Option(metavar="FILE", help="A table with the other columns' values at the coming times.")
    ] = None,
    series: Annotated[
        list[str] | None, Option(metavar="COLS", help="The columns that tell several series apart.")
    ] = None,
    holidays: Annotated[
        str | None, Option(metavar="COUNTRY", help="Allow for its holidays, as in US or DE-BY.")
    ] = None,
    drop: o.Drop = None,
    level: o.Level = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    day_first: o.DayFirst = None,
    sheet: o.Sheet = None,
    header_row: o.HeaderRow = None,
    no_header: o.NoHeader = False,
    names: o.Names = None,
    missing: o.Missing = None,
    keep_codes: o.KeepCodes = False,
    force: o.Force = False,
) -> None:
    """Forecast one or several series, and write a table with a report."""
    with command():
        with working():
            from bayes_prml.cli import summaries
            from bayes_prml.forecasting.reading import Wanted
            from bayes_prml.workflows import forecast as workflow

            wanted = Wanted(target, time, horizon, tuple(series or ()), holidays, tuple(drop or ()))
            options = {"level": level or 0.95, "command": context.obj, "force": force}
            content, files = workflow.forecast(data, future, _reading(context.params), wanted, out, **options)
        _tell_all(summaries.remarks(content))
        say(summaries.forecast_text(content, files))


@app.command()
def export(
    model: o.ModelFile,
    out: Annotated[Path, Option(metavar="FILE", help="A name that ends in .onnx, or in .c for C99.")],
    level: o.Level = None,
    force: o.Force = False,
) -> None:
    """Write a saved model as ONNX or C, to predict without this package."""
    with command():
        with working():
            from bayes_prml.workflows import export as workflow

            done = workflow.export(model, out, level=level, force=force)
        say(done)


@app.command()
def compare(
    context: typer.Context,
    data: o.Data,
    target: o.Target,
    out: Annotated[Path | None, Option(metavar="DIR", help="Write comparison.html in this folder.")] = None,
    as_json: o.Json = False,
    task: o.TaskOption = None,
    columns: o.Columns = None,
    drop: o.Drop = None,
    categorical: o.Categorical = None,
    likelihood: o.LikelihoodOption = None,
    noise: o.NoiseOption = None,
    transform: o.TransformOption = None,
    group: o.Group = None,
    time: o.Time = None,
    weight: o.Weight = None,
    y_std: o.YStd = None,
    level: o.Level = None,
    loss: o.Loss = None,
    folds: Annotated[int, Option(min=2, metavar="N", help="Folds to score on.")] = 5,
    seed: o.Seed = 0,
    jobs: o.Jobs = 1,
    scheduler: o.Scheduler = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    day_first: o.DayFirst = None,
    sheet: o.Sheet = None,
    header_row: o.HeaderRow = None,
    no_header: o.NoHeader = False,
    names: o.Names = None,
    missing: o.Missing = None,
    keep_codes: o.KeepCodes = False,
    force: o.Force = False,
) -> None:
    """Cross-validate the automatic and the plain RVM, the SVM and the polynomial side by side."""
    o.require_apt(context.params)
    with command():
        with working():
            from bayes_prml.cli import summaries
            from bayes_prml.workflows import compare as workflow
            from bayes_prml.workflows.parallel import workers

            rvm = _recipe(context.params, model="rvm")
            with workers(jobs or 1, scheduler):
                comparison = workflow.compare(_request(context), out, rvm)
        _tell_all(summaries.remarks(comparison.content))
        say((summaries.comparison_json if as_json else summaries.comparison_text)(comparison))


@app.command()
def reproduce(
    data: Annotated[Path | None, Option(metavar="DIR", help="The folder of reference data.")] = None,
    out: Annotated[Path, Option(metavar="DIR", help="Where to write the pages.")] = Path("reports"),
    full: Annotated[bool, Option("--full", help="Add Tipping's benchmarks, which take longer.")] = False,
    force: o.Force = False,
) -> None:
    """Reproduce the figures and tables of the book's chapters 1 and 7."""
    with command():
        with working():
            from bayes_prml import book

            done = book.reproduce(out, data=data, full=full, overwrite=force)
        _tell_all([f"Note: {sentence}" for sentence in done.missing])
        say(f"Comparisons: {done.agreements} agree, {len(done.disagreements)} disagree.")
        for disagreement in done.disagreements:
            say(f"  Disagrees: {disagreement}")
        say(f"Wrote {len(done.files)} files in {out}")


def _tell_all(lines: list[str]) -> None:
    for line in lines:
        tell(line)


def _reading(given: dict[str, Any]) -> "ReadOptions":
    from bayes_prml.tables.files.source import ReadOptions

    plain = ("encoding", "separator", "decimal", "day_first", "sheet", "header_row", "no_header")
    return ReadOptions(
        **{option: given[option] for option in plain},
        names=tuple(name.strip() for name in given["names"].split(",")) if given["names"] else (),
        missing=tuple(given["missing"] or ()),
        keep_codes=given.get("keep_codes", False),
    )


def _recipe(given: dict[str, Any], **options: Any) -> "Recipe":
    """Add the options of the noise, and refuse a senseless combination before the table is read."""
    from bayes_prml.core.families.response import PLAIN, Response
    from bayes_prml.errors import InputError, in_shell_terms
    from bayes_prml.workflows.recipes import Recipe

    fixed: dict[str, Any] = {
        name: None if given[name] == "none" else str(given[name]) for name in PLAIN if given[name] is not None
    }
    # The automatic model takes a log link for an exposure, unless it is told otherwise.
    exposed, open_link = (
        given.get("exposure") is not None,
        options["model"] == "auto" and "transform" not in fixed,
    )
    response = Response(**fixed, censored=given.get("censored") is not None)
    if exposed and open_link and "likelihood" not in fixed and not response.censored:
        response = replace(response, likelihood="tweedie")
    if refusal := response.conflict(y_std=given["y_std"] is not None, exposure=exposed):
        raise InputError(in_shell_terms(refusal))
    return Recipe(**options, fixed=fixed)


def _request(context: typer.Context) -> "Request":
    """Collect the options that `fit` and `compare` have in common."""
    from bayes_prml.tables.parsing.roles import Roles
    from bayes_prml.workflows.request import Request

    given = context.params
    return Request(
        source=given["data"],
        target=given["target"],
        command=context.obj,
        chooses_jobs=given["jobs"] is None and given["scheduler"] is None,
        reading=_reading(given),
        task="regression"
        if o.for_amounts(given)
        else "classification"
        if given.get("order")
        else given["task"] and o.Task(given["task"]).value,
        columns=tuple(given["columns"] or ()),
        drop=tuple(given["drop"] or ()),
        categorical=tuple(given["categorical"] or ()),
        folds=given["folds"],
        seed=given["seed"],
        roles=Roles(*map(given.get, ("group", "time", "weight", "y_std", "exposure", "censored"))),
        order=tuple(next(csv.reader([given["order"]], skipinitialspace=True))) if given.get("order") else (),
        increasing=tuple(given.get("increasing") or ()),
        decreasing=tuple(given.get("decreasing") or ()),
        level=given["level"] or 0.95,
        force=given["force"],
        loss=given["loss"] and Path(given["loss"]),
    )
