"""`export`: a saved model as ONNX or C."""

from pathlib import Path

from bayes_prml import exports
from bayes_prml.errors import InputError
from bayes_prml.exports.formulas import CannotExport
from bayes_prml.persistence.atomic import check_outputs
from bayes_prml.persistence.model_file import load


def export(model_path: Path, out: Path, *, level: float | None = None) -> str:
    """Write the model in a file or in `fit`'s folder to `out`, and return a sentence that says so."""
    model_path = model_path / "model.npz" if model_path.is_dir() else model_path
    check_outputs([out], inputs=[model_path])
    model = load(model_path)
    if level is not None and not hasattr(model, "predict_distribution"):
        raise InputError(f"--level sets the intervals of an amount, and {model_path} gives none.")
    try:
        exports.export(model, out, level=level or 0.95)
    except CannotExport as error:
        raise InputError(str(error)) from error
    call = f" Call {exports.c_name(out)}_predict(x, out)." if out.suffix.lower() == ".c" else ""
    return f"Wrote {out}, of {out.stat().st_size:,} bytes.{call}"
