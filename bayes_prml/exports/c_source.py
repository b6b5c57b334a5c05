"""Writes a program as one file of C99. Users' text appears only inside string literals, and never in a comment."""

from collections.abc import Iterable

from jinja2 import Environment, PackageLoader, StrictUndefined

from bayes_prml._version import __version__
from bayes_prml.exports.c_statements import Statements
from bayes_prml.exports.program import Program


def c_source(program: Program, name: str) -> str:
    body, size, last = Statements(program.x, name), 0, ["", "/* The answers. */"]
    for value in program.outputs.values():
        last.append(body.assign("out", size, value))
        size += value.size
    if program.ranks is not None:
        new, old = (body.entry(body.stored(program.ranks), index) for index in ("i", "best"))
        last += [
            "int best = 0;",
            f"for (int i = 1; i < {program.ranks.size}; i++) if ({new} > {old}) best = i;",
        ]
    pages = Environment(
        loader=PackageLoader(__package__),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    pages.filters["strings"] = _strings
    return pages.get_template("model.c.jinja").render(
        name=name,
        version=__version__,
        program=program,
        n_outputs=size,
        categories=any(field.categories for field in program.fields),
        tables=body.tables,
        lines=(body.lines[1:] if body.lines[:1] == [""] else body.lines) + last,
        stack=8 * body.n_doubles,
    )


def _strings(texts: Iterable[object]) -> str:
    """Escape all but plain ASCII, as octal UTF-8. Question marks could form trigraphs."""
    plain = {byte for byte in range(32, 127) if chr(byte) not in '"\\?'}
    encoded = (str(text).encode(errors="replace") for text in texts)
    escaped = ("".join(chr(byte) if byte in plain else f"\\{byte:03o}" for byte in text) for text in encoded)
    return "\n".join(f'    "{text}",' for text in escaped)
