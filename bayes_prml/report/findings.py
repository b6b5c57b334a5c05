"""One line of a verdict."""

from dataclasses import dataclass
from typing import Literal

Tone = Literal["good", "caution", "bad", "plain"]


@dataclass(frozen=True)
class Finding:
    """A few words, and the figures behind them. The terminal repeats an `alarming` one."""

    tone: Tone
    lead: str
    detail: str
    alarming: bool = False
