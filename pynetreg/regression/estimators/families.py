"""R's families and links, on statsmodels' variances, deviances and link functions."""

import numpy as np
from scipy.special import gammaln, xlog1py, xlogy
from statsmodels.genmod import families
from statsmodels.genmod.families import links

from pynetreg.data.names import format_names
from pynetreg.exceptions import warn_user
from pynetreg.regression.estimators.base import compute_normal_loglik

MACHINE_EPSILON = np.finfo(float).eps
LINK_CLASSES = {
    "logit": links.Logit,
    "probit": links.Probit,
    "cauchit": links.Cauchy,
    "cloglog": links.CLogLog,
    "log": links.Log,
    "identity": links.Identity,
    "sqrt": links.Sqrt,
    "inverse": links.InversePower,
    "1/mu^2": links.InverseSquared,
}
CDF_LINKS = ("logit", "probit", "cauchit", "cloglog")
DECREASING_LINKS = ("inverse", "1/mu^2")
# Each family's distribution and links. The first link is the default.
FAMILY_DEFINITIONS = {
    "binomial": (families.Binomial, (*CDF_LINKS, "log", "identity")),
    "quasibinomial": (families.Binomial, (*CDF_LINKS, "log", "identity")),
    "poisson": (families.Poisson, ("log", "identity", "sqrt")),
    "quasipoisson": (families.Poisson, ("log", "identity", "sqrt")),
    "gaussian": (families.Gaussian, ("identity", "log", "inverse")),
    "Gamma": (families.Gamma, ("inverse", "identity", "log")),
    "inverse.gaussian": (families.InverseGaussian, ("1/mu^2", "inverse", "identity", "log")),
}


class Family:
    """A distribution and a link, chosen by their names in R."""

    def __init__(self, family: str, link: str | None) -> None:
        normalized = str(family).lower().replace("_", ".")
        self.name = next((name for name in FAMILY_DEFINITIONS if name.lower() == normalized), "")
        if not self.name:
            choices = format_names(list(FAMILY_DEFINITIONS), 9)
            raise ValueError(f"family must be one of {choices}, not {family!r}.")
        distribution, link_names = FAMILY_DEFINITIONS[self.name]
        self.link_name = link_names[0] if link is None else link
        if self.link_name not in link_names:
            raise ValueError(
                f"link must be one of {format_names(list(link_names), 9)} for the {self.name} "
                f"family, not {link!r}."
            )
        self.distribution = distribution()
        self.link = LINK_CLASSES[self.link_name]()
        self.is_binomial = distribution is families.Binomial
        self.is_poisson = distribution is families.Poisson
        self.has_known_dispersion = self.name in ("binomial", "poisson")
        self._min_mean = -np.inf if self.name == "gaussian" else 0
        self._max_mean = 1 if self.is_binomial else np.inf

    @property
    def response_bounds(self) -> tuple[float, ...]:
        """The valid responses that the mean reaches only at an infinite linear predictor."""
        if self.is_binomial:
            return (0, 1)
        return (0,) if self.is_poisson else ()

    @property
    def has_bounded_predictor(self) -> bool:
        """Whether the mean reaches one of the `response_bounds` at a finite linear predictor."""
        if self.is_binomial:
            return self.link_name not in CDF_LINKS
        return self.is_poisson and self.link_name != "log"

    def check_response(self, y: np.ndarray, weights: np.ndarray) -> None:
        """Raise if ``y`` is outside the family's support, and warn of fractional counts."""
        if self.is_binomial and not 0 <= y.min() <= y.max() <= 1:
            raise ValueError(
                f"The {self.name} family needs a response from 0 to 1, but its range is "
                f"{y.min():g} to {y.max():g}. Write I(y == 2), factor(y) or cbind(yes, no)."
            )
        min_response = 0 if self.response_bounds else 1e-300
        if self.name != "gaussian" and y.min() < min_response:
            constraint = "of 0 or more" if self.is_poisson else "above 0"
            raise ValueError(
                f"The {self.name} family needs a response {constraint}, not {y.min():g}."
            )
        counts = y * weights if self.is_binomial else y
        if self.has_known_dispersion and (np.abs(counts - counts.round()) > 1e-3).any():
            warn_user(
                f"The {self.name} family is for whole counts, but the response has non-integer "
                "values, so its standard "
                f'errors may be invalid. Use family="quasi{self.name}", or a robust cov_type.'
            )

    def compute_initial_mean(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Compute R's starting values for the means."""
        if self.is_binomial:
            return (weights * y + 0.5) / (weights + 1)
        if self.name == "gaussian" and self.link_name != "identity":
            return np.where(y > 0 if self.link_name == "log" else y != 0, y, np.abs(y).mean())
        return y + 0.1 * min(1, y.mean() or 1) if self.is_poisson else y

    def apply_link(self, mean: np.ndarray) -> np.ndarray:
        """Compute the linear predictor, avoiding the clipping in statsmodels' log link."""
        return np.log(mean) if self.link_name == "log" else self.link(mean)

    def compute_link_derivative(self, mean: np.ndarray) -> np.ndarray:
        """Compute dη/dμ, without the clipping of statsmodels' log link."""
        return 1 / mean if self.link_name == "log" else self.link.deriv(mean)

    def compute_mean(self, predictor: np.ndarray) -> np.ndarray:
        """Apply the inverse link; NaN where the result is outside the family's range."""
        if self.link_name == "sqrt":
            predictor = np.where(predictor > 0, predictor, np.nan)
        with np.errstate(all="ignore"):
            mean = self.link.inverse(predictor)
        if self.link_name in CDF_LINKS:
            return mean.clip(MACHINE_EPSILON, 1 - MACHINE_EPSILON)
        if self.link_name == "log" and self.response_bounds:
            mean = mean.clip(MACHINE_EPSILON if self.is_binomial else 1e-150)
        return np.where((self._min_mean < mean) & (mean < self._max_mean), mean, np.nan)

    def transform_interval(
        self, predictor: np.ndarray, lower: np.ndarray, upper: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Apply the inverse link to ``predictor`` and its limits, clipped to the family's range."""
        if self.link_name in DECREASING_LINKS:
            lower, upper = upper, lower
        with np.errstate(all="ignore"):
            mean = self.link.inverse(predictor)  # as in R, even outside the family's range
        valid_mean = self.compute_mean(predictor)
        is_undefined = np.isnan(valid_mean + lower)
        lower = self.compute_mean(lower)
        upper = self.compute_mean(upper)
        lower = np.where(lower <= valid_mean, lower, self._min_mean)
        upper = np.where(upper >= valid_mean, upper, self._max_mean)
        return mean, np.where(is_undefined, np.nan, lower), np.where(is_undefined, np.nan, upper)

    def compute_deviance(self, y: np.ndarray, mean: np.ndarray, weights: np.ndarray) -> float:
        """Compute the weighted residual deviance."""
        return float(self.distribution.deviance(y, mean, weights))

    def compute_loglik(
        self, y: np.ndarray, mean: np.ndarray, weights: np.ndarray, trials: np.ndarray | None
    ) -> float:
        """Compute R's ``logLik``, which takes the dispersion from the deviance."""
        if self.name.startswith("quasi"):
            return np.nan
        if self.is_binomial:
            trial_counts = trials if trials is not None and trials.max() > 1 else weights
            successes = (trial_counts * y).round()
            failures = trial_counts.round() - successes
            log_binomial = gammaln(trial_counts.round() + 1) - gammaln(successes + 1)
            log_binomial -= gammaln(failures + 1)
            row_logliks = log_binomial + xlogy(successes, mean) + xlog1py(failures, -mean)
            return float(weights / trial_counts @ row_logliks)
        if self.is_poisson and (np.abs(y - y.round()) > 1e-7 * y.clip(1)).any():
            return -np.inf
        deviance = self.compute_deviance(y, mean, weights)
        if self.name == "gaussian":
            return compute_normal_loglik(deviance**0.5, len(y), weights)
        dispersion = 1 if self.is_poisson else deviance / weights.sum()
        return float(weights @ self.distribution.loglike_obs(y, mean, scale=dispersion))
