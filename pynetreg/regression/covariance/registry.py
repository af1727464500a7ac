"""The values of ``cov_type``. A new covariance needs one module, and one entry here."""

from pkgutil import resolve_name
from typing import NamedTuple

lazy from pynetreg.regression.covariance.base import Covariance
lazy from pynetreg.regression.estimators.base import Estimate


class CovarianceType(NamedTuple):
    """A function from an estimate to its `Covariance`, and what it accepts."""

    function: str  # "module:name" within this package, imported on first use
    group_counts: tuple[int, ...] = (0,)  # how many variables ``groups`` may hold


DEFAULT_COV_TYPE = "nonrobust"
COVARIANCE_TYPES = {
    "nonrobust": CovarianceType("model_based:compute_model_based"),
    "HC0": CovarianceType("heteroskedastic:compute_hc0"),
    "HC1": CovarianceType("heteroskedastic:compute_hc1"),
    "HC2": CovarianceType("heteroskedastic:compute_hc2"),
    "HC3": CovarianceType("heteroskedastic:compute_hc3"),
    "cluster": CovarianceType("cluster:compute_clustered", (1, 2)),
    "CR2": CovarianceType("cr2:compute_cr2", (1,)),
    "network": CovarianceType("network.covariance:compute_network_covariance", (0, 1)),
}


def check_cov_type(cov_type: str, group_count: int) -> None:
    """Raise unless ``cov_type`` is registered and takes this many grouping variables."""
    if not isinstance(cov_type, str) or cov_type not in COVARIANCE_TYPES:
        choices = ", ".join(f'"{name}"' for name in COVARIANCE_TYPES)
        raise ValueError(f"cov_type must be one of {choices}, not {cov_type!r}.")
    accepted_counts = COVARIANCE_TYPES[cov_type].group_counts
    if group_count in accepted_counts:
        return
    if not group_count:
        raise ValueError(f'cov_type="{cov_type}" needs groups=, the cluster of each row.')
    alternatives = " or ".join(
        f'"{name}"' for name, entry in COVARIANCE_TYPES.items() if group_count in entry.group_counts
    )
    remedy = f"Use cov_type={alternatives}, or" if alternatives else "Please"
    if accepted_counts == (0,):
        raise ValueError(f'cov_type="{cov_type}" takes no groups. {remedy} omit groups=.')
    raise ValueError(
        f'cov_type="{cov_type}" takes at most {max(accepted_counts)} variable(s) in groups=, not '
        f"{group_count}. {remedy} pass fewer variables."
    )


def compute_covariance(estimate: Estimate, cov_type: str) -> Covariance:
    """Compute the covariance with the function registered for ``cov_type``."""
    return resolve_name(f"{__package__}.{COVARIANCE_TYPES[cov_type].function}")(estimate)
