"""The two pages, each one HTML file that needs nothing else."""

from os.path import basename
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from bayes_prml.evaluation.held_out import HeldOutClasses
from bayes_prml.report import sections, tables
from bayes_prml.report.content import ComparisonContent, FitContent
from bayes_prml.report.draws import draw_pictures
from bayes_prml.report.series import (
    MOST_SHOWN,
    ForecastContent,
    backtest_table,
    judge_forecast,
    series_pictures,
)
from bayes_prml.report.text import counted, printable, shorten
from bayes_prml.report.verdict import judge_comparison, judge_fit


def render_fit(content: FitContent) -> str:
    """The page of one fitted model."""
    held_out, check = content.held_out, content.check
    return _render(
        "fit.html",
        run=content.run,
        n_held_out=len(held_out.observed),
        findings=judge_fit(content),
        model_pictures=sections.model_pictures(content),
        settings=tables.settings_table(content),
        choice_table=tables.choice_table(content),
        effect_pictures=sections.effect_pictures(content),
        term_table=tables.term_table(content),
        summary=content.summary,
        summary_table=tables.summary_table(content),
        coefficients=content.coefficients,
        coefficient_table=content.coefficients and tables.coefficient_table(content.coefficients),
        held_out_pictures=sections.held_out_pictures(content),
        class_table=tables.class_table(held_out) if isinstance(held_out, HeldOutClasses) else None,
        interval_table=None if isinstance(held_out, HeldOutClasses) else tables.interval_table(held_out),
        rejection_table=tables.rejection_table(held_out) if isinstance(held_out, HeldOutClasses) else None,
        check=check,
        check_table=None if check is None else tables.check_table(check),
        check_pictures=[] if check is None or check.idata is None else draw_pictures(check.idata),
        versions=tables.versions(checked=check is not None),
    )


def render_comparison(content: ComparisonContent) -> str:
    """The page that sets models side by side."""
    return _render(
        "comparison.html",
        run=content.run,
        n_held_out=len(content.contenders[0].held_out.observed),
        findings=judge_comparison(content),
        table=tables.comparison_table(content),
        pictures=sections.comparison_pictures(content),
        versions=tables.versions(checked=False),
    )


def render_forecast(content: ForecastContent) -> str:
    """The page of one or several series."""
    return _render(
        "forecast.html",
        run=content.run,
        n_held_out=sum(len(each.observed) for one in content.forecasts for each in one.backtests),
        findings=judge_forecast(content),
        shown=[(one.series.label, *series_pictures(one, content)) for one in content.forecasts[:MOST_SHOWN]],
        n_series=len(content.forecasts),
        table=backtest_table(content),
        versions=tables.versions(checked=False),
    )


def _render(template: str, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(counted=counted, shorten=shorten, file_name=basename)
    return printable(environment.get_template(template).render(values))
