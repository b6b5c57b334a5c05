import ctypes
import json
import shutil
import subprocess
from itertools import count
from types import SimpleNamespace

import numpy as np
import onnx
import onnxruntime
import pytest
from scipy import stats

from bayes_prml import PolynomialRegressor, export

STRICT = [
    "-std=c99",
    "-pedantic",
    "-Wall",
    "-Wextra",
    "-Wshadow",
    "-Wconversion",
    "-Wmissing-prototypes",
    "-Werror",
]
FOUR = ("prediction", "std", "lower", "upper")
NUMBERS = count()


@pytest.fixture
def in_c(tmp_path, unavailable):
    """Export a model, compile it strictly against libm alone, and return its functions."""
    if not shutil.which("cc"):
        unavailable("there is no C compiler")

    def compiled(model, **options):
        source, library = tmp_path / "model.c", tmp_path / f"{next(NUMBERS)}.so"
        export(model, source, **options)
        command = [
            "cc",
            *STRICT,
            "-O1",
            "-shared",
            "-fPIC",
            "-nodefaultlibs",
            "-Wl,--no-undefined",
            "-fno-stack-protector",
        ]
        ran = subprocess.run([*command, source, "-o", library, "-lm"], capture_output=True, text=True)
        assert ran.returncode == 0, ran.stderr
        c = ctypes.CDLL(str(library))

        def texts(name, size):
            return [text.decode() for text in (ctypes.c_char_p * size).in_dll(c, f"model_{name}")]

        def run(X):
            X = np.ascontiguousarray(X, dtype=float)
            assert X.shape[1] == ctypes.c_int.in_dll(c, "model_n_columns").value
            out = np.empty((len(X), ctypes.c_int.in_dll(c, "model_n_outputs").value))
            for row, answer in zip(X, out, strict=True):
                c.model_predict(row.ctypes, answer.ctypes)
            return out, [c.model_classify(row.ctypes) for row in X] if hasattr(c, "model_classify") else None

        return SimpleNamespace(run=run, texts=texts, library=c, source=source.read_text())

    return compiled


@pytest.fixture
def in_onnx(tmp_path):
    """Export a model, check the file against ONNX's own rules, and open it in ONNX Runtime."""

    def opened(model, **options):
        export(model, path := tmp_path / "model.onnx", **options)
        onnx.checker.check_model(path, full_check=True)
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(path, settings)
        names = [port.name for port in session.get_outputs()]
        return SimpleNamespace(
            run=lambda X: dict(zip(names, session.run(None, {"X": np.asarray(X, dtype=float)}), strict=True)),
            facts={
                key: json.loads(text) for key, text in session.get_modelmeta().custom_metadata_map.items()
            },
        )

    return opened


@pytest.fixture
def agree(in_c, in_onnx):
    """Hold both exports against the model on the rows X, which they are given as `numbers`."""

    def agree(model, X, unit=1.0, numbers=None, level=0.95, **given):
        numbers = np.column_stack([X, *given.values()]) if given else X if numbers is None else numbers
        (out, classes), found = (
            in_c(model, level=level).run(numbers),
            in_onnx(model, level=level).run(numbers),
        )
        if hasattr(model, "predict_distribution"):
            stated = model.predict_distribution(X, **given)
            expected = dict(
                zip(FOUR, [model.predict(X, **given), stated.std(), *stated.interval(level)], strict=True)
            )
        elif isinstance(model, PolynomialRegressor):
            mean, std = model.predict(X, return_std=True)
            expected = dict(zip(FOUR, [mean, std, *stats.norm.interval(level, mean, std)], strict=True))
        elif hasattr(model, "predict_proba"):
            expected = {"probabilities": model.predict_proba(X)}
        elif hasattr(model, "decision_function"):
            expected = {"scores": model.decision_function(X)}
        else:
            expected = {"prediction": model.predict(X)}
        if classes is not None:
            labels = model.predict(X).tolist()
            assert found.pop("label").tolist() == labels
            assert np.asarray(getattr(model, "classes_", [-1, 1]))[classes].tolist() == labels
        assert list(found) == list(expected)
        for name, values in expected.items():
            np.testing.assert_allclose(found[name], values, rtol=0, atol=1e-9 * unit, strict=True)
        np.testing.assert_allclose(out, np.column_stack([*expected.values()]), rtol=0, atol=1e-9 * unit)

    return agree
