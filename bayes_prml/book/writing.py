"""Turns computed topics into the index, the pages and the results file."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from bayes_prml.book.kinds import KINDS
from bayes_prml.book.sheet import Page, Sheet, Topic, Verdict, markdown_table, show

INDEX = "README.md"
Sheets = Mapping[str, Sheet]

_OPENING = """\
# Chapters 1 and 7, reproduced

The figures and tables of chapters 1 and 7 of C. M. Bishop, *Pattern Recognition and Machine Learning*
(2006), and the experiments of M. E. Tipping, *Sparse Bayesian learning and the relevance vector machine*
(JMLR 1, 2001), computed by this library from fixed seeds. Equation numbers are the book's. Every verdict is
computed, and [results.json](results.json) holds the numbers and verdicts for programs. These files are
generated; to write them again:

```text
bayes-prml reproduce --data DIR --out reports --full
```

Without `--full`, Tipping's benchmark is left out. Without `--data`, so are the topics that need
reference data, which the project does not distribute."""

_DATA = """\
## Reference data

CSV files with a header, in these folders of `DIR`:

| Files | Columns | Credit |
| --- | --- | --- |
| `bishop/oil_train`, `oil_test` | `x1` to `x12`, `label` | Bishop and James; Bishop 2006, appendix A |
| `nist/filip`, `pontius`, `wampler1` to `wampler5` | `x`, `y` | NIST Statistical Reference Datasets |
| `nist/certified_coefficients` | `dataset`, `estimate`, by rising power | the same |
| `mass/ripley_synth_train`, `_test` | `xs`, `ys`, `yc` | Ripley 1996, through R's MASS |
| `mass/pima_train`, `_test` | MASS's seven inputs, `type` | Smith et al. 1988, through R's MASS |
| `raetsch/banana`, `german`, `image`, `titanic`, `waveform` | `x1`, ..., `label` | Rätsch et al. 2001 |
| `raetsch/NAME_train_indices` | `split1` to `split10`: training rows, from 0 | the same |"""


def files(pages: Sequence[Page], sheets: Sheets) -> dict[str, str | bytes]:
    """Return the content of every file, by its path within the reports."""
    return {
        INDEX: _index(pages, sheets),
        **{f"{page.name}.md": _page(page, sheets) for page in pages},
        "results.json": _results(pages, sheets),
        **{path: image for sheet in sheets.values() for path, image in sheet.figures.items()},
    }


def _page(page: Page, sheets: Sheets) -> str:
    blocks = [f"# {page.title}", f"{' '.join(page.introduction.split())} [All topics]({INDEX})."]
    for topic in page.topics:
        sheet = sheets[topic.name]
        blocks += [f"## {topic.title}", *sheet.blocks, *_verdict_tables(sheet.verdicts)]
        blocks += [f"**Not run.** {sheet.not_run}"] if sheet.not_run else []
    return "\n\n".join(blocks) + "\n"


def _verdict_tables(verdicts: Sequence[Verdict]) -> list[str]:
    values, claims = [], []
    for verdict in verdicts:
        if verdict.source is None:
            claims.append([verdict.subject, "holds" if verdict.agrees else "**does not hold**"])
        else:
            numbers = [
                show(verdict.ours, ".6g"),
                show(verdict.reference, ".6g"),
                show(verdict.tolerance, ".2g"),
            ]
            values.append([verdict.subject, *numbers, verdict.source, _word(verdict)])
    headers = ["Quantity", "Ours", "Reference", "Tolerance", "Source", "Verdict"], ["Statement", "Verdict"]
    return [
        markdown_table(header, rows) for header, rows in zip(headers, (values, claims), strict=True) if rows
    ]


def _word(verdict: Verdict) -> str:
    if verdict.agrees:
        return "agrees"
    return (
        f"**disagrees** (ours is {'lower' if (verdict.ours or 0) < (verdict.reference or 0) else 'higher'})"
    )


def _index(pages: Sequence[Page], sheets: Sheets) -> str:
    blocks = [_OPENING, *_summary(pages, sheets), "## Topics"]
    blocks.append(
        "Names are below `bayes_prml`. Each topic's test regenerates it and holds it against its references "
        "and against `results.json`: `pytest tests/book/test_reports.py -k NAME`. The tests of the slow "
        "benchmarks read their committed errors instead."
    )
    for page in pages:
        rows = [_index_row(page, topic, sheets[topic.name]) for topic in page.topics]
        blocks.append(f"### [{page.title}]({page.name}.md)")
        blocks.append(markdown_table(["Topic", "Library", "Written by", "Test", "Agree"], rows))
    kinds = [[kind.name, show(kind.relative), show(kind.absolute), kind.reason] for kind in KINDS]
    blocks += [
        "## How closely the numbers repeat",
        "On another machine or with other versions of the dependencies, a number may move by the absolute "
        "tolerance plus the relative one times its size. `results.json` gives each number's kind.",
        markdown_table(["Kind", "Relative", "Absolute", "Reason"], kinds),
        _DATA,
    ]
    return "\n\n".join(blocks) + "\n"


def _summary(pages: Sequence[Page], sheets: Sheets) -> list[str]:
    verdicts = [verdict for sheet in sheets.values() for verdict in sheet.verdicts]
    lines = []
    for page in pages:
        for topic in page.topics:
            sheet = sheets[topic.name]
            if against := [verdict.subject.rstrip(".") for verdict in sheet.verdicts if not verdict.agrees]:
                lines.append(f"- {_link(page, topic)} disagrees on: {'; '.join(against)}.")
            if sheet.not_run:
                lines.append(f"- {_link(page, topic)} was not run. {sheet.not_run}")
    count = f"Of {len(verdicts)} comparisons and statements, {sum(v.agrees for v in verdicts)} agree."
    return ["## Outcome", count, *(["\n".join(lines)] if lines else [])]


def _index_row(page: Page, topic: Topic, sheet: Sheet) -> list[str]:
    module = topic.write.__module__.replace(".", "/")
    test = "test_benchmark" if topic.slow else "test_topic"
    return [
        _link(page, topic),
        ", ".join(f"`{name}`" for name in topic.uses),
        f"[`{topic.name}`](../{module}.py)",
        f"[`{test}[{topic.name}]`](../tests/book/test_reports.py)",
        "not run" if sheet.not_run else f"{sum(v.agrees for v in sheet.verdicts)} of {len(sheet.verdicts)}",
    ]


def _link(page: Page, topic: Topic) -> str:
    anchor = re.sub(r"[^\w\- ]", "", topic.title.lower()).replace(" ", "-")
    return f"[{topic.title}]({page.name}.md#{anchor})"


def _results(pages: Sequence[Page], sheets: Sheets) -> str:
    topics = {}
    for page in pages:
        for topic in page.topics:
            sheet = sheets[topic.name]
            numbers = {
                key: {"value": value, "kind": kind.name} for key, (value, kind) in sheet.numbers.items()
            }
            topics[topic.name] = {
                "title": topic.title,
                "page": f"{page.name}.md",
                "not_run": sheet.not_run,
                "numbers": numbers,
                "verdicts": [
                    {k: v for k, v in asdict(one).items() if v is not None} for one in sheet.verdicts
                ],
            }
    results = {"format": 1, "kinds": [asdict(kind) for kind in KINDS], "topics": topics}
    return json.dumps(_rounded(results), indent=1, ensure_ascii=False) + "\n"


def _rounded(value: Any) -> Any:
    """Keep ten digits, so that the last bits of a sum do not show up as changes in the file."""
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_rounded(item) for item in value]
    return float(f"{value:.10g}") if isinstance(value, float) else value
