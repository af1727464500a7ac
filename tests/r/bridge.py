"""Calls to R with Python values. rpy2 is imported on first use, so collection needs no R."""

import functools

import numpy as np
import pandas as pd
import scipy.sparse as sp

from tests.support import REPOSITORY_ROOT


def convert_to_r(value):
    """Convert arrays to R vectors or matrices. An int stays an integer, as `alphan` requires."""
    from rpy2 import robjects as ro

    if value is None:
        return ro.NULL
    if sp.issparse(value):
        return convert_to_r(value.toarray())
    if isinstance(value, np.ndarray):
        vector = ro.FloatVector(np.array(value, dtype=float).ravel(order="F"))
        return vector if value.ndim == 1 else ro.r["matrix"](vector, *value.shape)
    if isinstance(value, pd.DataFrame):
        from rpy2.robjects import pandas2ri

        with (ro.default_converter + pandas2ri.converter).context() as converter:
            return converter.py2rpy(value)
    if isinstance(value, list):
        return ro.r["list"](*map(convert_to_r, value))
    if isinstance(value, dict):
        return ro.r["list"](**{name: convert_to_r(item) for name, item in value.items()})
    return value


class Namespace:
    """The functions of an R environment, as attributes."""

    def __init__(self, environment):
        self.environment = environment

    def __getattr__(self, name):
        # k-means warns of non-convergence at the small itermax that some tests pass.
        function = R("function(...) suppressWarnings(f(...))", f=self.environment[name])

        def call_function(*args, **kwargs):
            # `lambda` is a reserved word in Python, so it is passed as `lambda_`.
            keyword_arguments = {
                key.removesuffix("_"): convert_to_r(value) for key, value in kwargs.items()
            }
            return function(*map(convert_to_r, args), **keyword_arguments)

        return call_function


def R(code, /, **variables):
    """Evaluate R code with these variables. Named after rpy2's ``robjects.r``."""
    from rpy2.robjects import r

    return r["eval"](r["str2expression"](code), convert_to_r(variables))


@functools.cache
def load_namespace(name):
    """Load the R namespace `name`: r_reference, or an installed package such as NAC."""
    if name != "r_reference":
        return Namespace(R("asNamespace(name)", name=name))
    path = str(REPOSITORY_ROOT / "r_reference" / "load.R")
    return Namespace(
        R(
            "reference_env <- new.env(); source(path, local = reference_env); reference_env",
            path=path,
        )
    )


def set_seed(seed):
    """Seed R's random stream."""
    R("set.seed(seed)", seed=seed)


def draw_uniform():
    """Draw the next uniform of R's stream, which identifies the stream's position."""
    return R("runif(1)")[0]


def as_float_array(x):
    """Convert an R vector or matrix to a float array, with NaN for NA."""
    return np.array(R("storage.mode(x) <- 'double'; x", x=x))


def as_label_list(labels):
    """Convert R or Python labels to a list of ints, with 0 for missing."""
    if isinstance(labels, pd.Series):
        values = labels.astype(float).to_numpy()
    else:
        values = as_float_array(R("as.numeric(as.character(labels))", labels=labels))
    return np.nan_to_num(values).astype(int).tolist()
