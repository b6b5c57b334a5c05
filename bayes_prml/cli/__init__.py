"""The `bayes-prml` command: arguments, exit codes and progress. Heavy imports wait until a command runs."""

import shlex
import sys
from collections.abc import Sequence

from bayes_prml.cli.commands import app

__all__ = ["main"]


def main(argv: Sequence[str] | None = None) -> None:
    """Run a command, by default the process's own, and exit with its code."""
    arguments = list(sys.argv[1:] if argv is None else argv)
    app(args=arguments, prog_name="bayes-prml", obj=shlex.join(["bayes-prml", *arguments]))
