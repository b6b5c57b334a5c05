"""`forecast`: the coming values of each series in a file, with backtests and a report."""

from dataclasses import replace
from pathlib import Path

from bayes_prml.core.progress import announce
from bayes_prml.forecasting.api import as_frame, backtests, outlook_of
from bayes_prml.forecasting.reading import Wanted, read_series
from bayes_prml.persistence.atomic import check_outputs, write_files
from bayes_prml.report.content import Provenance
from bayes_prml.report.pages import render_forecast
from bayes_prml.report.series import Forecast, ForecastContent
from bayes_prml.tables.files.output import csv_text
from bayes_prml.tables.files.source import ReadOptions, read_table
from bayes_prml.tables.parsing.notices import Notice, sentences


def forecast(
    source: str,
    future: str | None,
    reading: ReadOptions,
    wanted: Wanted,
    out: Path,
    *,
    level: float,
    command: str,
    force: bool,
) -> tuple[ForecastContent, list[Path]]:
    """Write forecast.csv and report.html into `out`. The options of the layout are for the first table alone."""
    paths = [out / "forecast.csv", out / "report.html"]
    inputs = ["/dev/stdin" if each == "-" else each for each in (source, future) if each]
    check_outputs(paths, inputs=inputs, overwrite=force)
    announce("Reading the table")
    table, notices = read_table(source, reading), list[Notice]()
    plain = replace(reading, sheet=None, header_row=None, no_header=False, names=())
    wanted, found = read_series(table, read_table(future, plain) if future else None, wanted, notices)
    forecasts = []
    for number, series in enumerate(found, start=1):
        announce(f"Forecasting series {number:,} of {len(found):,}")
        forecasts.append(Forecast(series, outlook_of(series), backtests(series)))
    run = Provenance(
        source=table.name,
        target=wanted.target,
        n_rows=sum(len(series.y) for series in found),
        method="forecasts from earlier origins, each with a fit of its own",
        scored_for="later dates",
        command=command,
        notices=sentences(notices),
    )
    announce("Drawing the report")
    content, frame = (
        ForecastContent(run, forecasts, level),
        as_frame(found, [each.outlook for each in forecasts], wanted.time, level),
    )
    write_files(
        dict(zip(paths, (csv_text(frame), render_forecast(content)), strict=True)),
        inputs=inputs,
        overwrite=force,
    )
    return content, paths
