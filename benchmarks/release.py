"""Unpacks the first release from git, so that a benchmark can time it in a process of its own."""

import os
import subprocess
from pathlib import Path

COMMIT = "6fb1f72"


def environment(folder):
    """Return the variables under which Python imports the release, which is unpacked into `folder` if need be."""
    if not (home := Path(folder) / "release").is_dir():
        archive = subprocess.check_output(
            ["git", "archive", COMMIT, "bayes_prml"], cwd=Path(__file__).parents[1]
        )
        home.mkdir()
        subprocess.run(["tar", "-x"], cwd=home, input=archive, check=True)
    return os.environ | {"PYTHONPATH": str(home)}
