"""Telling one closed-over array from another, without keeping its values."""

import zlib
from typing import Any

import jax
import numpy as np

_LARGEST_READ = 256 * 2**20
"""In bytes. A larger array would take too long to fetch from its device."""


def content_of(array: Any) -> str:
    """A scalar's value, or `#` and a checksum of an array; empty if it cannot be read."""
    try:
        if isinstance(array, jax.Array) and jax.dtypes.issubdtype(array.dtype, jax.dtypes.prng_key):
            array = jax.random.key_data(array)
        if isinstance(array, jax.core.Tracer) or (
            isinstance(array, jax.Array) and array.nbytes > _LARGEST_READ
        ):
            return ""
        with jax.transfer_guard_device_to_host("allow"):
            values = np.asarray(array)
    except (TypeError, ValueError, RuntimeError):  # Deleted, or on another process's devices.
        return ""
    if values.dtype.hasobject:
        return ""
    if values.size == 1:
        return str(values.flat[0]).removesuffix(".0")
    return f"#{zlib.crc32(np.ascontiguousarray(values).reshape(-1).view(np.uint8)):08x}"
