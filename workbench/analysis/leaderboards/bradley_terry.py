"""Ratings by the model of Bradley and Terry (1952), on the Elo scale."""

import numpy as np
import polars as pl

from workbench.frames import natural_order
from workbench.messages import listing, note
from workbench.resampling import Floats, data_and_draws, interval

CENTRE = 1000.0
POINTS = 400 / np.log(10)
# The precision of a wide normal prior on each strength. Without it, an unbeaten system's rating is infinite.
PRIOR = 0.01
_MAX_NEWTON_STEPS = 200


def ratings(games: pl.DataFrame, *, resamples: int, confidence: float, seed: int) -> pl.DataFrame:
    """`system, rating, rating_low, rating_high`, from scores with an `opponent` that hold each game from both sides.

    P(i beats j) = 1 / (1 + 10 ^ ((rating j - rating i) / 400)), and a tie is half a win for each. The intervals
    refit the model to resamples of whole topics.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    games = games.drop_nulls("value")
    systems = games["system"].unique().sort().to_list()
    schema = {"system": str} | dict.fromkeys(("rating", "rating_low", "rating_high"), float)
    if not systems:
        return pl.DataFrame(schema=schema)
    topics = games.select("query_id").unique().sort(natural_order("query_id"))["query_id"].to_list()
    system, opponent, topic = (
        games[name].cast(pl.Enum(values)).to_physical().to_numpy().astype(np.intp)
        for name, values in (("system", systems), ("opponent", systems), ("query_id", topics))
    )
    n_systems = len(systems)
    by_topic = csr_array(
        (games["value"].to_numpy(), (topic, system * n_systems + opponent)), (len(topics), n_systems * n_systems)
    )
    weights = data_and_draws(len(topics), resamples, seed)
    wins = (weights @ by_topic).reshape(-1, n_systems, n_systems)
    if len(topics) < 2 or connected_components(wins[0] > 0, connection="weak")[0] > 1:
        note("The votes are on one question, or some systems never met, so there are no Bradley-Terry ratings.")
        return pl.DataFrame(schema=schema)
    if connected_components(wins[0] > 0, connection="strong")[0] > 1:
        one_sided = [s for s, won, lost in zip(systems, wins[0].sum(1), wins[0].sum(0), strict=True) if not won * lost]
        note(
            f"{listing(one_sided) or 'A group of systems'} only won or only lost, so the games set no limit to the "
            "gaps between ratings. The prior does."
        )
    fitted = np.vstack([_fit_strengths(part) for part in np.array_split(wins, 1 + wins.size // (1 << 20)) if len(part)])
    fitted = np.where(wins.sum(1) + wins.sum(2) > 0, CENTRE + POINTS * fitted, np.nan)
    low, high = interval(fitted[1:], len(topics), confidence)
    return pl.DataFrame([systems, fitted[0], low, high], schema, orient="col").fill_nan(None)


def _fit_strengths(wins: Floats) -> Floats:
    """The most probable strengths for each matrix of wins, by Newton's method. The prior makes them sum to 0."""
    played = wins + wins.transpose(0, 2, 1)
    eye = np.eye(wins.shape[1])
    strength = np.zeros(wins.shape[:2])
    for _ in range(_MAX_NEWTON_STEPS):
        expected = 1 / (1 + np.exp(strength[:, None, :] - strength[:, :, None]))
        gradient = (wins - played * expected).sum(2) - PRIOR * strength
        curvature = played * expected * (1 - expected)
        step = np.linalg.solve(eye * (curvature.sum(2, keepdims=True) + PRIOR) - curvature, gradient[..., None])[..., 0]
        largest_step = np.abs(step).max(1, keepdims=True)
        strength += step / np.maximum(largest_step, 1)
        if largest_step.max() < 1e-8:
            break
    return strength
