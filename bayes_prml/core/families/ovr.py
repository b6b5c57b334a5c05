"""Several classes, each against the rest: independent problems of two classes."""

from typing import TYPE_CHECKING

import numpy as np

from bayes_prml.core.families.base import Family
from bayes_prml.core.families.bernoulli import Bernoulli
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.terms.dictionary import Dictionary

if TYPE_CHECKING:
    from bayes_prml.core.families.response import Response


class OneAgainstRest(Bernoulli):
    @classmethod
    def problems(cls, dictionary: Dictionary, observed: Observations, response: "Response") -> list[Family]:
        counts = observed.class_counts()
        rests = [np.delete(counts, k, axis=0).sum(axis=0) for k in range(len(counts))]
        return [cls(dictionary, np.array(pair)) for pair in zip(rests, counts, strict=True)]
