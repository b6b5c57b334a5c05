"""Writes a program as one file of C99. Users' text appears only inside string literals, and never in a comment."""

from collections.abc import Iterable, Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from bayes_prml._version import __version__
from bayes_prml.exports.c_statements import Statements
from bayes_prml.exports.program import Program
from bayes_prml.exports.spelling import Spelling

_PLAIN = {byte for byte in range(32, 127) if chr(byte) not in '"\\?'}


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
    pages.filters.update(strings=_strings, packed=_packed, literal=_literal)
    categories = any(field.categories for field in program.fields)
    return pages.get_template("model.c.jinja").render(
        name=name,
        version=__version__,
        program=program,
        n_outputs=size,
        categories=categories,
        spelling=Spelling.of(program.fields) if categories else None,
        tables=body.tables,
        lines=(body.lines[1:] if body.lines[:1] == [""] else body.lines) + last,
        stack=8 * body.n_doubles,
    )


def _strings(texts: Iterable[object]) -> str:
    return "\n".join(f"    {_literal(text)}," for text in texts)


def _packed(texts: Sequence[str]) -> str:
    return "\n".join(f"    {', '.join(map(_literal, texts[k : k + 10]))}," for k in range(0, len(texts), 10))


def _literal(text: object) -> str:
    """Escape all but plain ASCII, as octal UTF-8. Question marks could form trigraphs."""
    data = str(text).encode(errors="replace")
    return '"{}"'.format("".join(chr(byte) if byte in _PLAIN else f"\\{byte:03o}" for byte in data))
