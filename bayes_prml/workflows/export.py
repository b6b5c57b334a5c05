"""`export`: a saved model as ONNX or C."""

from pathlib import Path

from bayes_prml import exports
from bayes_prml.persistence.atomic import check_outputs
from bayes_prml.persistence.model_file import load
from bayes_prml.workflows.saved import check_level, model_file


def export(model_path: Path, out: Path, *, level: float | None = None, force: bool = False) -> str:
    """Write the model in a file or in `fit`'s folder to `out`, and say what was written."""
    model_path = model_file(model_path)
    check_outputs([out], inputs=[model_path], overwrite=force)
    model = load(model_path)
    check_level(model, model_path, level)
    labels = exports.export(model, out, level=level, overwrite=force)
    call = f" Call {exports.c_name(out)}_predict(x, out)." if out.suffix.lower() == ".c" else ""
    return "\n".join([f"Wrote {out}, of {out.stat().st_size:,} bytes.{call}", *labels])
