"""Whether a window is too long for its groups, because they move.

This is forward validation. The latest rows are held out, and each group is estimated from the rest
of the window, from its newer half, its newest quarter, and so on. A row is scored within its own
group, so a group that only grows, shrinks, comes or goes is no reason to forget anything.
"""

import numpy as np

from cobweb.clustering.result import Clustering
from cobweb.engine import Floats
from cobweb.engine.mixture import resp_of
from cobweb.mixture.em import EM
from cobweb.mixture.features import FeatureSpec
from cobweb.mixture.sample import LeafSample
from cobweb.model import Model

HELD_OUT = 50  # rows
FEWEST = 100  # rows that the groups are estimated from
MIN_GAIN = 0.1  # nats a row
MIN_ERRORS = 3  # standard errors, by which a shorter window must be better


def rows_worth_keeping(model: Model, clustering: Clustering) -> int:
    """How many of a window's latest rows serve best, given the groups that were just cut."""
    hierarchy = model.hierarchy
    leaves = hierarchy.window_leaves()
    spans = [len(leaves) - HELD_OUT]
    while spans[-1] // 2 >= FEWEST:
        spans.append(spans[-1] // 2)
    if len(spans) == 1:
        return len(leaves)

    summaries = hierarchy.summaries(leaves)
    resp, _ = resp_of(clustering._predictor.mixture.losses(summaries))
    sample = LeafSample(summaries, np.ones(len(leaves)))
    spec = FeatureSpec.of(model.with_codes(clustering._predictor.schema.codes), sample)
    sample = sample._replace(summaries=spec.bounds.apply(summaries))
    held_out = np.arange(spans[0], len(leaves))
    # A new group has no old rows to be misled by, though a shorter window would flatter it.
    is_old = resp[: spans[0] - spans[1]].sum(axis=0) >= 1
    scored = resp[held_out] * is_old

    def losses_after(span: int) -> Floats:
        before = np.arange(spans[0] - span, spans[0])
        mixture = EM(spec, sample.subset(before)).step(resp[before]).mixture
        within_group = mixture.losses(sample.subset(held_out).summaries) - mixture.components.base
        return np.asarray((within_group * scored).sum(axis=1))

    losses = np.array([losses_after(span) for span in spans])
    gains = losses[0] - losses
    error = gains.std(axis=1) / np.sqrt(HELD_OUT)
    is_better = gains.mean(axis=1) > np.maximum(MIN_GAIN, MIN_ERRORS * error)
    best = np.argmax(gains.mean(axis=1) * is_better)
    return spans[int(best)] + HELD_OUT
