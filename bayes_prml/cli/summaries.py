"""Results as a few lines for people, and as JSON for programs."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from bayes_prml._version import __version__
from bayes_prml.errors import quoted
from bayes_prml.evaluation.coefficients import Coefficients
from bayes_prml.evaluation.held_out import HeldOut, HeldOutClasses, scores
from bayes_prml.report.content import ComparisonContent, Contender, FitContent, Provenance
from bayes_prml.report.scores import baseline_name, figures
from bayes_prml.report.series import ForecastContent, backtest_table, judge_forecast
from bayes_prml.report.text import counted, duration, level_text, number, percent, sentence
from bayes_prml.report.verdict import judge_comparison, judge_fit
from bayes_prml.workflows.compare import Comparison
from bayes_prml.workflows.demo import ABOUT, TARGET, Demo
from bayes_prml.workflows.fit import FitOutcome
from bayes_prml.workflows.settings import choice_in_words, noise_in_words, settings

_MOST_SERIES_SHOWN = 12
_MOST_FAULTS_SHOWN = 3
_MOST_COEFFICIENTS_SHOWN = 10


def remarks(content: FitContent | ComparisonContent | ForecastContent) -> list[str]:
    """The lines for standard error."""
    notes = [f"Note: {notice}" for notice in content.run.notices]
    return notes + [f"Warning: {text}" for text in _warnings(content)]


def _warnings(content: FitContent | ComparisonContent | ForecastContent) -> list[str]:
    """The fit's own warnings, and the findings of the page that nobody should miss."""
    judges: dict[type, Any] = {
        FitContent: judge_fit,
        ComparisonContent: judge_comparison,
        ForecastContent: judge_forecast,
    }
    findings = judges[type(content)](content)
    return [*content.run.warnings, *(f"{one.lead}. {one.detail}" for one in findings if one.alarming)]


def fits(outcomes: Sequence[FitOutcome], seconds: float, out: Path, *, as_json: bool) -> str:
    """The summary of one fit, or of one for each target with the model that joins them."""
    texts = [(fit_json if as_json else fit_text)(each, seconds) for each in outcomes]
    if len(texts) == 1:
        return texts[0]
    if as_json:
        return _json({"targets": [*map(json.loads, texts)], "files": {"model": str(out / "model.npz")}})
    return "\n\n".join([*texts, f"Wrote {out / 'model.npz'}, which predicts all {len(texts)} targets"])


def fit_text(outcome: FitOutcome, seconds: float) -> str:
    """The short summary of a fit that took `seconds` in all."""
    content, held_out = outcome.content, outcome.content.held_out
    choice, noise = choice_in_words(content.model), noise_in_words(settings(content.model))
    rows = [
        ("Data", f"{counted(content.run.n_rows, 'row')}, {counted(content.X.shape[1], 'input')}"),
        *([("Chosen", choice)] if choice else [("Noise model", noise)] if noise else []),
        *(
            row
            for each in ((content.run, held_out), *content.other_scores)
            for row in _score_rows(*each, named=bool(content.other_scores))
        ),
    ]
    if content.coefficients is not None:
        rows += _coefficient_rows(content.coefficients)
    elif content.vectors is None:
        chosen = ", chosen by the evidence" * (outcome.recipe.degree is None)
        rows.append(("Degree", f"{content.model.estimator_.degree_}{chosen}"))
    elif not choice:
        kept = len(content.vectors)
        rows.append(("Vectors kept", f"{kept:,} ({percent(kept / content.run.n_rows)} of the rows)"))
    if content.check is not None:
        rows.append(("Check", _check_text(content.check)))
    rows.append(("Time", f"{duration(content.seconds)} to fit, {duration(seconds)} in all"))
    rows += [("" if position else "Wrote", str(path)) for position, path in enumerate(outcome.files.values())]
    title = f"{sentence(content.name)} for {quoted(content.run.target)} ({_task(held_out)})"
    return "\n".join([*([str(content.summary), ""] if content.summary else []), title, *_aligned(rows, "<<")])


def _score_rows(run: Provenance, held_out: HeldOut, *, named: bool) -> list[tuple[str, str]]:
    return [
        ("Scored for", f"{run.scored_for}, by {run.method}") if named else ("Scored by", run.method),
        *(
            (
                "  " * named + one.name,
                f"{one.value}, against {one.baseline} for {one.guess}" if one.baseline else one.value,
            )
            for one in figures(held_out)
        ),
    ]


def fit_json(outcome: FitOutcome, seconds: float) -> str:
    """Everything in `fit_text` and more, unrounded."""
    content, check, importance = outcome.content, outcome.content.check, outcome.content.importance
    result = {
        "model": outcome.recipe.model,
        **_about(content, content.held_out),
        "inputs": content.inputs,
        "held_out": scores(content.held_out),
        "other_scores": [_other_scores(*each) for each in content.other_scores],
        "vectors": None if content.vectors is None else len(content.vectors),
        "settings": settings(content.model),
        "chosen": choice_in_words(content.model),
        "summary": content.summary and content.summary.table.reset_index().to_dict("records"),
        "terms": None if content.terms is None else content.terms.to_dict("records"),
        "choices": None if content.choices is None else content.choices.to_dict("records"),
        "importance": importance and dict(zip(importance.names, importance.increase.tolist(), strict=True)),
        "coefficients": content.coefficients and _coefficients_json(content.coefficients),
        "check": check
        and {"status": check.status, "table": check.table.to_dict("records"), "notes": check.notes},
        "seconds": content.seconds,
        "total_seconds": seconds,
        "files": {role: str(path) for role, path in outcome.files.items()},
    }
    return _json(result)


def forecast_text(content: ForecastContent, files: Sequence[Path]) -> str:
    """The backtests of the first series, and the files."""
    table, first = backtest_table(content), content.forecasts[0].series
    title = (
        f"Forecast of {quoted(content.run.target)}: {counted(first.horizon, 'step')} of {first.clock.step}"
    )
    scores = _aligned([table.headings, *table.rows[:_MOST_SERIES_SHOWN]], "<>>>") if table.rows else []
    return "\n".join([title, *scores, f"Wrote {' and '.join(map(str, files))}"])


def comparison_text(comparison: Comparison) -> str:
    """One line per model, with the baseline below them."""
    content = comparison.content
    tables = [
        line for each in (content, *content.others) for line in _comparison_lines(each, bool(content.others))
    ]
    return "\n".join([*tables, *([f"Wrote {comparison.page}"] if comparison.page else [])])


def _comparison_lines(content: ComparisonContent, named: bool) -> list[str]:
    run, contenders = content.run, content.contenders
    first = contenders[0].held_out
    header = ("Model", *(one.name for one in figures(first)), "Functions", "Time per fit")
    baseline = (f"baseline: {baseline_name(first)}", *(one.baseline or "" for one in figures(first)), "", "")
    about = f"{sentence(_task(first))} of {quoted(run.target)}{f', for {run.scored_for}' * named}"
    table = _aligned([header, *map(_contender_row, contenders), baseline], "<".ljust(len(header), ">"))
    return [f"{about}: {counted(run.n_rows, 'row')}, {run.method}", *table]


def comparison_json(comparison: Comparison) -> str:
    """Everything in `comparison_text`, unrounded."""
    contenders = comparison.content.contenders
    models = [
        {
            "model": kind,
            "held_out": scores(one.held_out),
            "other_scores": [
                _other_scores(each.run, each.contenders[k].held_out) for each in comparison.content.others
            ],
            "vectors": one.vectors,
            "functions": one.functions,
            "seconds": one.seconds,
        }
        for k, (kind, one) in enumerate(zip(comparison.kinds, contenders, strict=True))
    ]
    files = {"report": str(comparison.page)} if comparison.page else {}
    about = _about(comparison.content, contenders[0].held_out)
    return _json({**about, "models": models, "left_out": comparison.left_out, "files": files})


def demo_text(demo: Demo, seconds: float) -> str:
    """The demo as a transcript of the two commands that it stands for."""
    columns = [TARGET, "prediction", "std", "lower", "upper"]
    rows = [[f"{value:.0f}" for value in row] for row in demo.predictions[columns].astype(float).to_numpy()]
    table = _aligned([columns, *rows], ">>>>>")
    parts = [
        ABOUT,
        f"$ {demo.fitted.content.run.command}\n{fit_text(demo.fitted, seconds)}",
        "\n".join(
            [f"$ {demo.predict_command}", "Patients that the fit never saw, with 95% intervals:", *table]
        ),
        f"Open the report in a browser: {demo.fitted.files['report'].resolve().as_uri()}",
    ]
    return "\n\n".join(parts)


def _task(held_out: HeldOut) -> str:
    return "classification" if isinstance(held_out, HeldOutClasses) else "regression"


def _contender_row(one: Contender) -> tuple[str, ...]:
    functions = "-" if one.functions is None else number(one.functions)
    return one.name, *(each.value for each in figures(one.held_out)), functions, duration(one.seconds)


def _coefficient_rows(found: Coefficients) -> list[tuple[str, str]]:
    kept, several = len({one.input for one in found.kept}), len(found.intercepts) > 1
    lines = [
        f"{quoted(one.input)}{f' for {quoted(one.label)}' * several}: {number(one.value)} "
        f"({number(one.lower)} to {number(one.upper)}){f' per {one.per}' if one.per else ''}"
        for one in found.kept[:_MOST_COEFFICIENTS_SHOWN]
    ]
    if more := len(found.kept) - len(lines):
        lines.append(f"and {more:,} more in the report")
    about = f", with these coefficients and {level_text(found.level)} intervals" if lines else ""
    return [
        ("Inputs kept", f"{kept:,} of {kept + len(found.pruned):,}{about}"),
        *(("", line) for line in lines),
    ]


def _coefficients_json(found: Coefficients) -> dict[str, Any]:
    return {
        "kept": [asdict(one) for one in found.kept],
        "intercepts": [{"label": label, "value": value} for label, value in found.intercepts.items()],
        "pruned": found.pruned,
    }


def _check_text(check: Any) -> str:
    verdicts = check.table["verdict"]
    if check.passed:
        return (
            f"passed, {counted(int((verdicts == 'passed').sum()), 'comparison')} with the declarative model"
        )
    faults = list(check.table["quantity"][verdicts == check.status])
    more = f"; {len(faults) - _MOST_FAULTS_SHOWN} more in the report" if faults[_MOST_FAULTS_SHOWN:] else ""
    return f"{check.status}: {'; '.join(faults[:_MOST_FAULTS_SHOWN])}{more}"


def _about(content: FitContent | ComparisonContent, held_out: HeldOut) -> dict[str, Any]:
    run = content.run
    return {
        "task": _task(held_out),
        "target": run.target,
        "classes": held_out.classes.tolist() if isinstance(held_out, HeldOutClasses) else None,
        "rows": run.n_rows,
        "method": run.method,
        "scored_for": run.scored_for,
        "notices": run.notices,
        "warnings": _warnings(content),
        "version": __version__,
    }


def _other_scores(run: Provenance, held_out: HeldOut) -> dict[str, Any]:
    return {"scored_for": run.scored_for, "method": run.method, "held_out": scores(held_out)}


def _aligned(rows: Sequence[Sequence[str]], sides: str) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    formats = [f"{side}{width}" for side, width in zip(sides, widths, strict=True)]
    return ["  " + "  ".join(map(format, row, formats)).rstrip() for row in rows]


def _json(result: dict[str, Any]) -> str:
    return json.dumps(_finite(result), indent=2, allow_nan=False)


def _finite(value: Any) -> Any:
    """JSON has no NaN and no infinity."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
