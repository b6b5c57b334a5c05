"""Translates formulas into statements of C99, and collects the tables that they read."""

import textwrap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayes_prml.exports.formulas import Value

# How tightly an expression binds. An operand that binds less tightly than its place asks gets brackets.
_CHOICE, _SUM, _PRODUCT, _SIGN, _ATOM = range(5)
_OPERATORS = {
    "add": ("{} + {}", _SUM, (_SUM, _PRODUCT)),
    "subtract": ("{} - {}", _SUM, (_SUM, _PRODUCT)),
    "multiply": ("{} * {}", _PRODUCT, (_PRODUCT, _SIGN)),
    "divide": ("{} / {}", _PRODUCT, (_PRODUCT, _SIGN)),
    "negate": ("-{}", _SIGN, (_ATOM,)),
    "square": ("pow({}, 2.0)", _ATOM, (_CHOICE,)),
    "if_above": ("{} > {} ? {} : {}", _CHOICE, (_SUM, _SUM, _SUM, _CHOICE)),
    "if_equal": ("{} == {} ? {} : {}", _CHOICE, (_SUM, _SUM, _SUM, _CHOICE)),
    "if_missing": ("isnan({}) ? {} : {}", _CHOICE, (_CHOICE, _SUM, _CHOICE)),
}
# These need statements of their own. Any other operation that is no operator is a function of libm.
_STATEMENTS = ("join", "total", "largest", "times", "sum_for_rows", "repeat")

_FUNCTIONS = {
    "interpolate": """static double NAME(double x, int n, const double *knots, const double *heights)
{
    int i = 1;
    if (isnan(x)) return x;
    x = fmin(fmax(x, knots[0]), knots[n - 1]);
    while (i < n - 1 && x > knots[i]) i++;
    return heights[i - 1] + (x - knots[i - 1]) / (knots[i] - knots[i - 1]) * (heights[i] - heights[i - 1]);
}""",
    "position": """static double NAME(double key, int n, const double *labels, double tolerance)
{
    if (isnan(key)) return key;
    for (int i = 0; i < n; i++) if (fabs(key - labels[i]) <= tolerance) return i;
    return -1.0;
}""",
}


class Statements:
    """`lines` grows as values are asked for, so that every step stands before its first use."""

    def __init__(self, x: Value, prefix: str) -> None:
        self.lines: list[str] = []
        self.tables: list[str] = []
        self.n_doubles = 0  # on the stack
        self._prefix, self._taken = prefix, {"x", "out", "i", "j", "best"}
        self._places = {x: "x[{}]"}  # how to read an entry of each value that has been computed
        self._tables: dict[tuple[str, tuple[int, ...], bytes], str] = {}

    def entry(self, value: Value, index: str, binding: int = _CHOICE) -> str:
        """Return an expression for one entry of the value."""
        index = index if value.size > 1 else "0"
        if value.operation == "constant":
            if value.size > 1 and not index.isdigit():
                return f"{self._table(value.name, value.data)}[{index}]"
            text = literal(value.data[int(index)])
            return f"({text})" if text[0] == "-" and binding > _SUM else text
        if value not in self._places and (value.name or value.operation in _STATEMENTS):
            self._compute(value)
        if value in self._places:
            return self._places[value].format(index)
        return self._formula(value, index, binding)

    def assign(self, array: str, start: int, value: Value) -> str:
        """Return the statement that copies a value into an array."""
        if value.size == 1:
            return f"{array}[{start}] = {self.entry(value, '0')};"
        return f"{_loop('i', value.size)} {array}[{f'{start} + i' if start else 'i'}] = {self.entry(value, 'i')};"

    def stored(self, value: Value) -> Value:
        """Compute the value now, so that a loop may read it many times."""
        if value not in self._places and value.operation != "constant":
            self._compute(value)
        return value

    def _formula(self, value: Value, index: str, binding: int = _CHOICE) -> str:
        if value.operation == "take":
            same = (value.data == value.data[0]).all()
            place = str(value.data[0]) if same else f"{self._table('places', value.data)}[{index}]"
            return self.entry(self.stored(value.operands[0]), place, binding)
        if value.operation == "call":
            return self._call(value.data[0], *value.operands)
        count = len(value.operands)
        call = f"{value.operation}({', '.join(['{}'] * count)})", _ATOM, (_CHOICE,) * count
        form, own, wanted = _OPERATORS.get(value.operation, call)
        text = form.format(*map(self.entry, value.operands, [index] * count, wanted))
        return text if own >= binding else f"({text})"

    def _call(self, name: str, x: Value, first: Value, second: Value) -> str:
        """Hundreds of inputs may need such a function, so it is written once."""
        if (definition := _FUNCTIONS[name].replace("NAME", f"{self._prefix}_{name}")) not in self.tables:
            self.tables.append(definition)
        last = self._table(second.name, second.data) if second.name else self.entry(second, "0")
        arguments = self.entry(x, "0"), str(first.size), self._table(first.name, first.data), last
        return f"{self._prefix}_{name}({', '.join(arguments)})"

    def _compute(self, value: Value) -> None:
        name = self._fresh(value.name or f"{value.operation}_result")
        one = value.size == 1 and value.operation not in ("times", "sum_for_rows")
        match value.operation:
            case "join":
                starts = np.cumsum([0, *(part.size for part in value.operands)]).tolist()
                body = [
                    self.assign(name, start, part)
                    for start, part in zip(starts, value.operands, strict=False)
                ]
            case "total" | "largest":
                body = self._reduction(name, value)
            case "times" | "sum_for_rows":
                body = self._over_rows(name, value)
            case "repeat":
                body = self._repetition(name, value)
            case _ if one:
                body = [f"const double {name} = {self._formula(value, '0')};"]
            case _:
                body = [f"{_loop('i', value.size)} {name}[i] = {self._formula(value, 'i')};"]
        self.lines += ["", f"/* {value.note} */"] * bool(value.note)
        self.lines += [f"double {name}[{value.size}];"] * (not one) + body
        self._places[value], self.n_doubles = name if one else name + "[{}]", self.n_doubles + value.size

    def _reduction(self, name: str, value: Value) -> list[str]:
        (vector,), adding = value.operands, value.operation == "total"
        each = self.entry(vector, "i")
        update = f"{name} += {each};" if adding else f"{name} = fmax({name}, {each});"
        return [
            f"double {name} = {literal(0 if adding else -np.inf)};",
            f"{_loop('i', vector.size)} {update}",
        ]

    def _over_rows(self, name: str, value: Value) -> list[str]:
        matrix, vector, *summand = value.operands
        row = self._table(matrix.name, matrix.data) + "[i][{}]"
        if summand:
            self._places[vector] = row
            each = self.entry(summand[0], "j")
        else:
            each = f"{row.format('j')} * {self.entry(self.stored(vector), 'j', _SIGN)}"
        inner = [f"{name}[i] = 0.0;", f"{_loop('j', vector.size)} {name}[i] += {each};"]
        return [f"{_loop('i', value.size)} {{", *(f"    {line}" for line in inner), "}"]

    def _repetition(self, name: str, value: Value) -> list[str]:
        starts, updates = value.data
        for number, state in enumerate(starts):
            self._places[state] = self._fresh(state.name) if number else name
        return [
            *(f"double {self._places[state]} = {self.entry(start, '0')};" for state, start in starts.items()),
            f"while ({self.entry(value.operands[0], '0', _SUM)} > 0.0) {{",
            *(
                f"    {line}"
                for state, update in updates
                for line in self._update(self._places[state], update)
            ),
            "}",
        ]

    def _update(self, state: str, update: Value) -> list[str]:
        """A sum must be taken afresh in each turn."""
        if update.operation != "total":
            return [f"{state} = {self.entry(update, '0')};"]
        start, loop = self._reduction(state, update)
        return [start.removeprefix("double "), loop]

    def _table(self, wish: str, array: NDArray[Any]) -> str:
        if (key := (wish, array.shape, array.tobytes())) not in self._tables:
            name = self._tables[key] = self._fresh(f"{self._prefix}_{wish}")
            kind, shape = (
                "int" if array.dtype.kind == "i" else "double",
                "".join(f"[{n}]" for n in array.shape),
            )
            show = str if kind == "int" else literal
            rows = [", ".join(map(show, row)) for row in np.atleast_2d(array).tolist()]
            lines = [wrapped(f"{{{row}}}," if array.ndim == 2 else row) for row in rows]
            self.tables.append("\n".join([f"static const {kind} {name}{shape} = {{", *lines, "};"]))
        return self._tables[key]

    def _fresh(self, wish: str) -> str:
        name, number = wish, 1
        while name in self._taken:
            name = f"{wish}_{(number := number + 1)}"
        self._taken.add(name)
        return name


def literal(number: float) -> str:
    """Python's shortest digits give C the same double."""
    return repr(float(number)).replace("inf", "HUGE_VAL").replace("nan", "(double)NAN")


def wrapped(text: str) -> str:
    return textwrap.fill(text, 110, initial_indent="    ", subsequent_indent="    ", break_on_hyphens=False)


def _loop(index: str, count: int) -> str:
    return f"for (int {index} = 0; {index} < {count}; {index}++)"
