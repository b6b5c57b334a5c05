"""Computes every topic, then writes all the files together."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from threadpoolctl import threadpool_limits

from bayes_prml.book import writing
from bayes_prml.book.sheet import Page
from bayes_prml.core.progress import announce
from bayes_prml.errors import InputError
from bayes_prml.persistence.atomic import check_outputs, write_files

_SECTIONS = (
    "curve_fitting",
    "probability",
    "model_selection",
    "dimensionality",
    "decisions",
    "regression_loss",
    "information_theory",
    "svm",
    "rvm",
    "rvm_limits",
    "evidence",
    "tipping",
)


@dataclass(frozen=True)
class Reproduction:
    """What `reproduce` wrote and found.

    Attributes
    ----------
    files : tuple of Path
        Every file written, the index first.
    agreements : int
        The number of comparisons that agree and statements that hold.
    disagreements : tuple of str
        The others, by topic and subject.
    missing : tuple of str
        A sentence for each topic that was not run, saying what it needs.
    """

    files: tuple[Path, ...]
    agreements: int
    disagreements: tuple[str, ...]
    missing: tuple[str, ...]


def pages() -> list[Page]:
    """Return the pages in order. They load here, not on import, since they bring in PyMC and CVXPY."""
    return [import_module(f"bayes_prml.book.{section}").PAGE for section in _SECTIONS]


def reproduce(out: Path, *, data: Path | None, full: bool = False, overwrite: bool = False) -> Reproduction:
    """Write the reports: an index, a page per subject, their figures and `results.json`.

    Parameters
    ----------
    out : Path
        The folder to write in. Nothing is replaced until everything has been computed.
    data : Path or None
        The folder of reference data. A topic whose file is absent says so, and the rest still run.
    full : bool, default=False
        Also run Tipping's benchmark, which takes minutes.
    overwrite : bool, default=False
        Replace files even if the folder does not hold these reports already.
    """
    out, data = Path(out), None if data is None else Path(data)
    if data is not None and not data.is_dir():
        raise InputError(f"There is no folder of reference data at {data}.")
    check_outputs([index := out / writing.INDEX], overwrite=overwrite)
    # An index that has passed is ours, and so are the pages and the figures beside it.
    overwrite = overwrite or (index.exists() and index.stat().st_size > 0)
    contents = pages()
    topics = [topic for page in contents for topic in page.topics]
    sheets = {}
    # One thread adds in one order, so the numbers do not depend on the machine's cores.
    with threadpool_limits(1):
        for number, topic in enumerate(topics, start=1):
            announce(f"Topic {number} of {len(topics)}: {topic.title}")
            sheets[topic.name] = topic.run(data, full)
    files = {out / name: content for name, content in writing.files(contents, sheets).items()}
    write_files(files, overwrite=overwrite)
    verdicts = [(topic, verdict) for topic in topics for verdict in sheets[topic.name].verdicts]
    return Reproduction(
        tuple(files),
        sum(verdict.agrees for _, verdict in verdicts),
        tuple(f"{topic.title}: {verdict.subject}" for topic, verdict in verdicts if not verdict.agrees),
        tuple(f'"{t.title}" was not run. {sheets[t.name].not_run}' for t in topics if sheets[t.name].not_run),
    )
