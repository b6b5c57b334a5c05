"""What `predict` and `export` ask of the saved model that they are given."""

from pathlib import Path
from typing import Any

from bayes_prml.errors import InputError


def model_file(path: Path) -> Path:
    """Take the folder that `fit` wrote for the model file in it."""
    return path / "model.npz" if path.is_dir() else path


def check_level(model: Any, path: Path, level: float | None) -> None:
    """Refuse --level for a model that has no intervals."""
    if level is not None and not hasattr(model, "predict_distribution"):
        raise InputError(f"--level sets the intervals of an amount, and {path} gives none.")
