"""Whether groups are only slices of one cloud of hidden traits."""

from cobweb.clustering.choices import Choices
from cobweb.clustering.fitting import NUMBER_PARAMETERS, Fit, Fitter, entropy
from cobweb.clustering.latent import Traits

LEAD = 0.01  # nats a row over the groups, which steep traits can all but copy
CHANCE = 2.5  # nats in all, times the root of the parameters: the lead that few rows need
ROUNDS, JUMP_ROUNDS = 25, 4
SETTLED = 0.002  # nats a row
TO_COME = 6  # times what a round has gained: the most that all later ones add
JUMP_CHARGE = 0.75  # nats a parameter
SMALL_JUMP = 0.05  # of what it takes to name a row's group


def are_slices(fitter: Fitter, fits: list[Fit], k: int) -> bool:
    """Traits beat the k groups, do about as well as more groups, and gain nothing from the k."""
    choices, rows = Choices(fitter), fitter.rows
    if choices.free < 3:
        return False
    shares, gain = choices.regrouped(fits[k - 1].shares)
    charge = (choices.free + 1 + NUMBER_PARAMETERS * len(choices.rest.terms.correlated)) / rows
    chosen = gain - (k - 1) * charge
    finer = (fit for fit in (fits[len(fits) // 2], fits[-1]) if fit.mixture.k > k)
    best = max(
        [chosen] + [choices.regrouped(f.shares)[1] - (f.mixture.k - 1) * charge for f in finer]
    )

    traits = Traits(choices)
    # Enough slices copy any trait, but then they blur into each other.
    doubt = float(choices.rows @ entropy(shares)) / rows
    to_beat = gain - doubt + max(LEAD, CHANCE * choices.free**0.5 / rows)
    needed = max(to_beat, best - (best - chosen) / 10 + traits.parameters / rows)
    if (smooth := _gain(traits, needed)) < needed:
        return False

    traits.add_groups(shares)
    jumps = [traits.improve() for _ in range(JUMP_ROUNDS)][-1] - smooth
    naming = float(entropy(choices.rows @ shares / rows))
    return jumps - JUMP_CHARGE * (k - 1) * choices.free / rows < SMALL_JUMP * naming


def _gain(traits: Traits, needed: float) -> float:
    """Improve them until they settle, or plainly will not gain what is needed."""
    gain = 0.0
    for done in range(ROUNDS):
        before, gain = gain, traits.improve()
        if gain + TO_COME * (gain - before) < needed or (done > 2 and gain - before < SETTLED):
            break
    return gain
