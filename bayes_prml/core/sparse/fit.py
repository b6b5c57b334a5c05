"""One whole fit: from a spec and the rows to the record that predictions, checks, files and exports read."""

from dataclasses import replace
from functools import partial

from bayes_prml.core.data import Data
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.sparse.bands import with_bands, with_uncertain_mean
from bayes_prml.core.sparse.bases import Kernels
from bayes_prml.core.sparse.calibration import held_out_factor
from bayes_prml.core.sparse.learning import learn
from bayes_prml.core.sparse.model import SparseModel
from bayes_prml.core.sparse.spec import Spec
from bayes_prml.core.sparse.staged.learning import learn_in_stages, needs_stages
from bayes_prml.core.sparse.staged.rows import LocalRows
from bayes_prml.core.sparse.staged.sample import LargeTable
from bayes_prml.core.terms.dictionary import Dictionary
from bayes_prml.core.terms.effects import TermCandidates
from bayes_prml.core.terms.functions import KernelFunctions
from bayes_prml.core.workers import Workers


def fit(spec: Spec, data: Data | LargeTable, workers: Workers | None = None) -> SparseModel:
    """Maximise the evidence. Only the staged solver takes a `LargeTable`, whose rows need not be in memory."""
    workers, response = workers or Workers(), spec.response
    if isinstance(data, Data) and spec.solver.name == "staged":
        data = LargeTable.of(LocalRows(data, workers), classes=response.classes is not None)
    held = data if isinstance(data, Data) else data.sample
    precomputed = any(isinstance(term, Kernels) and term.precomputed for term in spec.terms)
    observed = Observations.of(held, precomputed=precomputed)
    copies = response.copies(observed)
    observed = response.scaled(observed, copies)
    settled = [
        term.settled(spec, observed) if isinstance(term, Kernels) else (term, term) for term in spec.terms
    ]
    spec, for_folds = (replace(spec, terms=terms) for terms in zip(*settled, strict=True))

    parts, n_rows = [term.candidates(spec, observed, workers) for term in spec.terms], len(observed.first)
    if isinstance(data, LargeTable) and needs_stages(data, n_rows):
        dictionary = Dictionary(parts, n_rows, workers, bias=spec.prior.bias, scanned=False)
        model = learn_in_stages(spec, dictionary, observed, data, copies)
    else:
        model = learn(spec, Dictionary(parts, n_rows, workers, bias=spec.prior.bias), observed)

    products = next((part.interactions for part in parts if isinstance(part, TermCandidates)), None)
    model = replace(
        model,
        functions=tuple(
            replace(each, rows=held.numbers[each.rows]) if isinstance(each, KernelFunctions) else each
            for each in model.functions
        ),
        has_exposure=held.exposure is not None,
        diagnostics=replace(model.diagnostics, copies=copies, n_cases=observed.n_cases(), products=products),
    )
    if response.classes is not None:
        return model
    model, factor = with_uncertain_mean(model, observed) if spec.bands.uncertain_mean else model, 1.0
    if spec.bands.calibrated and model.diagnostics.tried is None:
        factor = held_out_factor(model, for_folds, held, observed, partial(fit, workers=workers), workers)
    bands = replace(spec.bands, error_scale=factor * spec.bands.error_scale)
    return with_bands(model, replace(spec, bands=bands), observed, workers)
