"""A Kalman filter for daily counts, run on many series at once.

It is a dynamic generalised linear model (West, Harrison and Migon, 1985): the log of the expected
count is linear in the state, and each day is a conjugate gamma-Poisson update. The state is the
level, a damped trend, a transient shock, the response to offers, and seven weekday effects.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]

DISPERSION = 1.3
"""Variance over mean of a day's quantity, in mean sales. It exceeds 1 as sales vary in size."""
TREND_DAMPING = 0.95
SHOCK_PERSISTENCE = 0.4
INITIAL_LEVEL_SD = 0.5
MAX_RESIDUAL_SD = 2.5
"""A count is clipped this far above its prediction, so one bulk purchase does not set the level."""
LIKELIHOOD_DISCOUNT = 0.98
STUDENT_T_DEGREES = 6
INITIAL_EXPOSURE = 5.0
"""The number of full days whose mean initialises the level."""

_LEVEL, _TREND, _SHOCK, _OFFER, _WEEKDAY = range(5)
_STATE_SIZE = _WEEKDAY + 7


class NoiseModel(NamedTuple):
    """Standard deviations on the log scale: per day for level, trend and shock, else priors."""

    level_sd: float
    trend_sd: float
    shock_sd: float
    weekday_sd: float
    offer_sd: float


class Prediction(NamedTuple):
    rate: FloatArray
    """Expected count at an exposure of 1."""
    log_variance: FloatArray
    """Variance of the log of `rate`."""


def predict_counts(
    counts: FloatArray,
    exposure: FloatArray,
    offer_depth: FloatArray,
    noise_models: tuple[NoiseModel, ...],
) -> Prediction:
    """Predict the last day of each series from the days before it.

    The arrays are (day, series). The expected count is proportional to `exposure`, and a day whose
    exposure is 0 is missing. Each series averages `noise_models` by their predictive likelihood.
    """
    # One batch with a copy of every series for each model, since the cost is per NumPy call.
    model_count = len(noise_models)
    noise_sds = np.repeat(np.array(noise_models), counts.shape[1], axis=0)
    tiled_inputs = [np.tile(array, model_count) for array in (counts, exposure, offer_depth)]
    results = _run_filter(tiled_inputs[0], tiled_inputs[1], tiled_inputs[2], noise_sds)
    log_rates, variances, log_likelihoods = np.reshape(results, (3, model_count, -1))
    weights = np.exp(log_likelihoods - log_likelihoods.max(axis=0))
    weights /= weights.sum(axis=0)
    log_rate = (weights * log_rates).sum(axis=0)
    log_variance = (weights * (variances + (log_rates - log_rate) ** 2)).sum(axis=0)
    return Prediction(np.exp(log_rate), log_variance)


def _run_filter(
    counts: FloatArray, exposure: FloatArray, offer_depth: FloatArray, noise_sds: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the last day's log rate, its variance, and the log-likelihood of the earlier days.

    `noise_sds` has the fields of a `NoiseModel` for each series.
    """
    day_count, series_count = counts.shape
    transition = np.eye(_STATE_SIZE)
    transition[_LEVEL, _TREND] = 1
    transition[_TREND, _TREND], transition[_SHOCK, _SHOCK] = TREND_DAMPING, SHOCK_PERSISTENCE
    level_sd, trend_sd, shock_sd, weekday_sd, offer_sd = noise_sds.T
    zeros = np.zeros(series_count)
    process_noise = _build_covariances([level_sd, trend_sd, shock_sd, *[zeros] * 8])

    mean = np.zeros((series_count, _STATE_SIZE))
    mean[:, _LEVEL] = _estimate_initial_level(counts[:-1], exposure[:-1])
    covariance = _build_covariances(
        [zeros + INITIAL_LEVEL_SD, 3 * trend_sd, shock_sd, offer_sd, *[weekday_sd] * 7]
    )
    log_likelihood = np.zeros(series_count)
    for day in range(day_count):
        mean = mean @ transition.T
        covariance = transition @ covariance @ transition.T + process_noise
        features = np.zeros((series_count, _STATE_SIZE))
        features[:, [_LEVEL, _SHOCK, _WEEKDAY + day % 7]] = 1
        features[:, _OFFER] = offer_depth[day]
        cross_covariance = np.einsum("sij,sj->si", covariance, features)
        log_rate = (mean * features).sum(axis=1)
        variance = (cross_covariance * features).sum(axis=1)
        if day == day_count - 1:
            break

        is_observed = exposure[day] > 0
        expected = np.exp(log_rate) * exposure[day]
        count_variance = np.where(is_observed, DISPERSION * expected + variance * expected**2, 1)
        residual = np.where(is_observed, counts[day] - expected, 0)
        log_likelihood = LIKELIHOOD_DISCOUNT * log_likelihood - 0.5 * (
            np.log(count_variance)
            + (STUDENT_T_DEGREES + 1) * np.log1p(residual**2 / count_variance / STUDENT_T_DEGREES)
        )
        count = expected + np.minimum(residual, MAX_RESIDUAL_SD * np.sqrt(count_variance))
        shape = 1 / variance
        posterior_shape = shape + count / DISPERSION
        log_correction = np.log(posterior_shape / (shape + expected / DISPERSION))
        gain = cross_covariance / variance[:, None]
        mean += gain * log_correction[:, None]
        variance_reduction = variance - 1 / posterior_shape
        covariance -= (variance_reduction[:, None] * gain)[:, :, None] * gain[:, None, :]
    return log_rate, variance, log_likelihood


def _build_covariances(component_sds: list[FloatArray]) -> FloatArray:
    """Return a diagonal covariance matrix for each series."""
    return np.transpose(component_sds)[:, :, None] ** 2 * np.eye(_STATE_SIZE)


def _estimate_initial_level(counts: FloatArray, exposure: FloatArray) -> FloatArray:
    is_early = (exposure > 0) & (np.cumsum(exposure, axis=0) - exposure < INITIAL_EXPOSURE)
    total_count = np.maximum((counts * is_early).sum(axis=0), 0.5)
    level: FloatArray = np.log(total_count / np.maximum((exposure * is_early).sum(axis=0), 0.1))
    return level
