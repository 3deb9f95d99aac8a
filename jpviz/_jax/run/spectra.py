"""The spectrum of a matrix that a decomposition is given, which explains its NaN."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from jpviz._ir.run import Matrix
from jpviz._jax.run.summaries import on_host

DECOMPOSITIONS = frozenset({"cholesky", "eigh", "eig", "svd", "triangular_solve"})
_LARGEST_ORDER = 2048


@np.errstate(all="ignore")
def spectrum_of(name: str, operands: Sequence[Any], results: Sequence[Any]) -> Matrix | None:
    """The operand's spectrum, if the decomposition failed or its derivative would."""
    if name in ("cholesky", "triangular_solve"):
        return None if np.isfinite(on_host(results[0])).all() else _of_failure(name, operands[0])
    values = min((on_host(result) for result in results), key=np.ndim)
    for row in np.sort(values.reshape(-1, values.shape[-1]) if values.size else values):
        repeated = row[1:][row[1:] == row[:-1]].real
        is_singular = name == "svd" and row[0] == 0
        if np.isfinite(row).all() and (repeated.size or is_singular):
            twice = float(repeated[0]) if repeated.size else None
            return Matrix(float(row[0].real), float(row[-1].real), twice)
    return None


def _of_failure(name: str, operand: Any) -> Matrix | None:
    """The spectrum of the worst matrix in the batch. A triangular one's is its pivots."""
    matrices = on_host(operand).reshape(-1, *operand.shape[-2:])
    if not np.isfinite(matrices).all() or matrices.shape[-1] > _LARGEST_ORDER:
        return None
    if name == "cholesky":
        spectra = np.linalg.eigvalsh(matrices.astype(np.result_type(matrices, np.float64)))
    else:
        spectra = np.sort(np.abs(np.diagonal(matrices, axis1=1, axis2=2)))
    worst = spectra[spectra[:, 0].argmin()]
    return Matrix(float(worst[0]), float(worst[-1]))
