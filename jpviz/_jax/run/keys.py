"""Random keys in NumPy, each as one opaque element, so that slicing them needs no XLA."""

from typing import Any

import jax
import numpy as np

_IMPLEMENTATIONS = {"key<fry>": "threefry2x32", "key<rbg>": "rbg", "key<urbg>": "unsafe_rbg"}


def is_key(aval: Any) -> bool:
    """Whether it is the type of a key that can be packed."""
    is_array = isinstance(aval, jax.core.ShapedArray)
    return is_array and not isinstance(aval.dtype, np.dtype) and str(aval.dtype) in _IMPLEMENTATIONS


def is_packed(value: Any) -> bool:
    is_numpys = isinstance(value, np.ndarray | np.void)
    return is_numpys and value.dtype.type is np.void and value.dtype.names is None


def packed(value: Any, aval: Any) -> Any:
    """Packed keys, from keys or from their `key_data`."""
    if is_packed(value):
        return value
    words = np.asarray(value if value.dtype == np.uint32 else jax.random.key_data(value))
    return np.frombuffer(words.tobytes(), f"V{aval.dtype.itemsize}").reshape(aval.shape)[()]


def key_data(value: Any) -> np.ndarray:
    return np.frombuffer(value.tobytes(), np.uint32).reshape(*value.shape, value.itemsize // 4)


def wrapped(words: Any, dtype: object) -> Any:
    return jax.random.wrap_key_data(words, impl=_IMPLEMENTATIONS[str(dtype)])


def unpacked(value: Any, dtype: object) -> Any:
    """Packed keys as a key array. Anything else is left as it is."""
    return wrapped(key_data(value), dtype) if is_packed(value) else value
