"""Writes a program as an ONNX graph of standard operators, in double precision. A value has the shape (rows, size)."""

import json
from collections import ChainMap
from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from scipy.special import erfcx

from bayes_prml._version import __version__
from bayes_prml.exports import formulas as f
from bayes_prml.exports.formulas import Value
from bayes_prml.exports.program import Program
from bayes_prml.exports.quantiles import power_series

_OPSET = helper.make_opsetid("", 17)
_OPERATORS = {
    **{name: name.title() for name in ("add", "exp", "log", "sqrt", "tanh", "sin", "floor", "pow")},
    **{"subtract": "Sub", "multiply": "Mul", "divide": "Div", "negate": "Neg"},
    **{"fabs": "Abs", "fmin": "Min", "fmax": "Max"},
}


def onnx_bytes(program: Program) -> bytes:
    graph, outputs = _Graph(ChainMap({program.x: "X"}), [], count()), []
    if program.ranks is not None and program.labels is not None:
        labels, answers = _with_no_class(program.labels), next(iter(program.outputs.values()))
        unanswered = f.if_missing(f.total(answers), 1, 0)
        ranks = f.join(f.if_above(unanswered, 0, 0, program.ranks), f.if_above(unanswered, 0, 1, -np.inf))
        best = graph.node("ArgMax", graph.full(ranks), axis=1, keepdims=0)
        graph.node("Gather", graph.tensor(labels), best, output="label")
        outputs.append(_port("label", ["rows"], helper.np_dtype_to_tensor_dtype(labels.dtype)))
    for name, value in program.outputs.items():
        flat = value.size == 1
        graph.node("Reshape", graph.of(value), graph.tensor([-1] if flat else [-1, value.size]), output=name)
        outputs.append(_port(name, ["rows"] if flat else ["rows", value.size]))
    inputs = [_port("X", ["rows", program.x.size])]
    model = helper.make_model_gen_version(
        helper.make_graph(graph.nodes, "predict", inputs, outputs, graph.tensors),
        opset_imports=[_OPSET],
        producer_name="bayes-prml",
        producer_version=__version__,
    )
    facts = {
        "columns": [field.facts() for field in program.fields],
        "classes": None if program.labels is None else program.labels.tolist(),
        "level": program.level,
    }
    helper.set_model_props(model, {key: json.dumps(fact, default=str) for key, fact in facts.items() if fact})
    return bytes(model.SerializeToString())


class _Graph:
    """Nodes are added as values are asked for. The body of a loop is a graph that sees the names of this one."""

    def __init__(self, names: ChainMap[Any, str], tensors: list[Any], numbers: Iterator[int]) -> None:
        self.nodes: list[Any] = []
        self.tensors, self.names, self._numbers = tensors, names, numbers

    def node(self, kind: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or self._fresh(kind)
        self.nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output

    def tensor(self, values: Any, name: str = "") -> str:
        array = np.asarray(values)
        if (key := (array.dtype, array.shape, array.tobytes())) not in self.names:
            self.names.maps[-1][key] = self._fresh(name or "constant")
            self.tensors.append(numpy_helper.from_array(array, self.names[key]))
        return self.names[key]

    def of(self, value: Value) -> str:
        if value not in self.names:
            self.names[value] = self._translate(value)
        return self.names[value]

    def full(self, value: Value) -> str:
        """A value that does not depend on X has only one row, until it is expanded."""
        rows = self.node("Concat", self.node("Shape", "X", end=1), self.tensor([1]), axis=0)
        return self.node("Expand", self.of(value), rows)

    def _translate(self, value: Value) -> str:
        operands = value.operands
        match value.operation:
            case "constant":
                return self.tensor(value.data[None], value.name)
            case "take":
                return self.node("Gather", self.of(operands[0]), self.tensor(value.data), axis=1)
            case "join":
                return self.node("Concat", *map(self.full, operands), axis=1)
            case "total":
                return self.node("ReduceSum", self.of(operands[0]), self.tensor([1]))
            case "largest":
                return self.node("ReduceMax", self.of(operands[0]), axes=[1])
            case "times":
                return self.node(
                    "MatMul", self.of(operands[1]), self.tensor(operands[0].data.T, operands[0].name)
                )
            case "sum_for_rows":
                return self._scan(*operands)
            case "repeat":
                return self._loop(operands[0], *value.data)
            case "if_above" | "if_equal":
                a, b, *choices = map(self.of, operands)
                test = self.node("Greater" if value.operation == "if_above" else "Equal", a, b)
                return self.node("Where", test, *choices)
            case "if_missing":
                return self.node(
                    "Where", self.node("IsNaN", self.of(operands[0])), *map(self.of, operands[1:])
                )
            case "call":
                return self.of(value.data[1])
            case "square":
                return self.of(operands[0] * operands[0])
            case "expm1":
                return self.of(f.tanh(operands[0] / 2) * (f.exp(operands[0]) + 1))
            case "erfc":
                return self.of(_erfc(operands[0]))
            case "multiply" | "divide" if any(map(_rounds_to_one, operands)):
                doubled = (self.node("Add", self.of(each), self.of(each)) for each in operands)
                found = self.node(_OPERATORS[value.operation], *doubled)
                return found if value.operation == "divide" else self.node("Div", found, self.tensor(4.0))
        return self.node(_OPERATORS[value.operation], *map(self.of, operands))

    def _scan(self, matrix: Value, row: Value, summand: Value) -> str:
        """Take one row of the matrix at a time, so that memory does not grow with rows × vectors × inputs."""
        body = self._body([row], [summand])
        total = body.node("ReduceSum", body.of(summand), self.tensor([-1]), keepdims=0)
        ports = [_port(body.of(row), [row.size])], [_port(total, ["rows"])]
        graph = helper.make_graph(body.nodes, self._fresh("row"), *ports)
        rows = self.tensor(matrix.data, matrix.name)
        return self.node("Transpose", self.node("Scan", rows, body=graph, num_scan_inputs=1))

    def _loop(self, going: Value, starts: dict[Value, Value], updates: list[tuple[Value, Value]]) -> str:
        """Go on while any row does. The rows that have finished keep their state."""
        body = self._body([*starts], [going, *(update for _, update in updates)])
        before = [body.of(state) for state in starts]
        active = body.node("Greater", body.of(going), self.tensor(0.0))
        for state, update in updates:
            body.names[state] = body.node("Where", active, body.of(update), body.of(state))
        n_active = body.node("ReduceSum", body.node("Cast", active, to=TensorProto.DOUBLE), keepdims=0)
        again = body.node("Greater", n_active, self.tensor(0.0))
        counters = [
            _port(self._fresh("turn"), [], TensorProto.INT64),
            _port(self._fresh("go"), [], TensorProto.BOOL),
        ]
        graph = helper.make_graph(
            body.nodes,
            self._fresh("turn"),
            counters + [_port(name, ["rows", 1]) for name in before],
            [_port(again, [], TensorProto.BOOL), *(_port(body.of(state), ["rows", 1]) for state in starts)],
        )
        inputs = ["", self.tensor(True), *map(self.full, starts.values())]
        results = [self._fresh(state.name) for state in starts]
        self.nodes.append(helper.make_node("Loop", inputs, results, body=graph))
        return results[0]

    def _body(self, variables: list[Value], formulas: list[Value]) -> "_Graph":
        """Compute the named steps that the formulas read, and start a graph in which the variables are inputs."""
        while formulas:
            if not (value := formulas.pop()).name:
                formulas += value.operands
            elif value not in variables:
                self.of(value)
        own = {variable: self._fresh(variable.name) for variable in variables}
        return _Graph(self.names.new_child(own), self.tensors, self._numbers)

    def _fresh(self, name: str) -> str:
        return f"{name}_{next(self._numbers)}"


def _rounds_to_one(value: Value) -> bool:
    """ONNX Runtime drops a factor that is 1 in single precision."""
    return value.operation == "constant" and value.size == 1 and 0 < abs(value.data[0] - 1) < 1e-6


def _erfc(z: Value) -> Value:
    """ONNX Runtime has no error function for doubles. With t = 3 / (3 + |z|), exp(z²) erfc|z| / t is smooth in t."""
    series = power_series(lambda u: erfcx(6 / (1 + u) - 3) * 2 / (1 + u))
    assert series is not None
    t = 3 / (3 + f.absolute(z))
    tail = t * f.exp(-f.square(z)) * f.polynomial("erfc_series", series, 2 * t - 1)
    return f.if_above(0, z, 2 - tail, tail)


def _with_no_class(labels: Any) -> Any:
    """Add a last label for rows without an answer. Numbers stay numbers, and truth values become 0 and 1."""
    plain = np.asarray(labels.tolist())
    if plain.dtype.kind in "bi":
        return np.append(plain.astype(np.int64), min(int(plain.min()), 0) - 1)
    if plain.dtype.kind == "f":
        return np.append(plain.astype(np.float64), np.nan)
    return np.array([*map(str, labels.tolist()), ""], dtype=object)


def _port(name: str, shape: list[Any], kind: int = TensorProto.DOUBLE) -> Any:
    return helper.make_tensor_value_info(name, kind, shape)
