"""The table of accelerators, and the `device=` option."""

import math
import numbers
import re
from collections.abc import Mapping
from typing import Any

from jpviz._format import printable, shorten
from jpviz._ir.device import Device

_GPU_SOURCE = (
    "XLA's GPU specifications (openxla/xla) and XProf (openxla/xprof) for memory and the f32 "
    "rates; How to Scale Your Model (jax-ml/scaling-book) for the other rates and the links"
)
_TPU_SOURCE = (
    "JAX's table of TPUs (tpu_info.py); How to Scale Your Model (jax-ml/scaling-book) for the links"
)


def _chip(name: str, memory: float, bandwidth: float, links: float, **rates: float) -> Device:
    """A device, from figures in GB, GB/s one way, and dense TFLOP/s."""
    source = _TPU_SOURCE if name.startswith("TPU") else _GPU_SOURCE
    flops = {dtype: rate * 1e12 for dtype, rate in rates.items()}
    return Device(name, round(memory * 1e9), bandwidth * 1e9, flops, links * 1e9, source)


DEVICES = {
    "a100": _chip("A100 80GB", 85.1, 2039, 12 * 25, bf16=312, i8=624, tf32=156, f32=19.5),
    "h100": _chip("H100 SXM", 84.9, 3352, 18 * 25, bf16=990, i8=1979, f8=1979, tf32=495, f32=67),
    "h200": _chip("H200", 151.4, 4800, 18 * 25, bf16=990, i8=1979, f8=1979, tf32=495, f32=67),
    "b200": _chip("B200", 191.5, 7672, 18 * 50, bf16=2250, i8=4500, f8=4500, tf32=1113, f32=74),
    "v4": _chip("TPU v4", 34.4, 1230, 6 * 45, bf16=275, i8=275),
    "v5e": _chip("TPU v5e", 17.2, 820, 4 * 45, bf16=197, i8=394),
    "v5p": _chip("TPU v5p", 103, 2460, 6 * 90, bf16=459, i8=918),
    "v6e": _chip("TPU v6e", 34.4, 1640, 4 * 90, bf16=920, i8=1840, f8=920),
}
_OTHER_NAMES = {
    "a10080gb": "a100", "a100sxm480gb": "a100", "h100sxm": "h100", "h10080gbhbm3": "h100",
    "v5lite": "v5e", "v5": "v5p", "v6lite": "v6e", "trillium": "v6e",
}  # fmt: skip
"""Among them, JAX's `device_kind`s. Other variants of a chip have other figures."""
_REQUIRED = ("memory_bytes", "bytes_per_second", "flops_per_second")
_FIGURES = (*_REQUIRED, "link_bytes_per_second")
_DTYPES = ("f64", "f32", "tf32", "bf16", "f16", "f8", "f4", "i8", "i4")


def known_device(name: str) -> Device | None:
    """By its short name or by JAX's `device_kind`, in any case."""
    key = re.sub(r"nvidia|tpu|[\s_-]", "", name.lower())
    return DEVICES.get(_OTHER_NAMES.get(key, key))


def checked_device(option: object) -> Device | None:
    """The `device=` option: a name, a JAX device, or a mapping of the user's own figures."""
    if option is None or isinstance(option, Device):
        return option
    if isinstance(option, Mapping):
        return _own_device(option)
    name = getattr(option, "device_kind", option)
    if not isinstance(name, str):
        raise TypeError(f"device must be a name or a dict of figures, not {type(option).__name__}")
    if (device := known_device(name)) is None:
        raise ValueError(
            f"no figures are known for the device {_shown(name)}: use one of {', '.join(DEVICES)}, "
            f"or a dict with {', '.join(_REQUIRED)}"
        )
    return device


def _own_device(given: Mapping[Any, Any]) -> Device:
    """A device from the user's figures. A known device's name supplies those not given."""
    if unknown := [key for key in given if key not in ("name", *_FIGURES)]:
        raise ValueError(
            f"device has the unknown key {_shown(unknown[0])}: use name, {', '.join(_FIGURES)}"
        )
    name = str(given.get("name", "the device"))
    base = known_device(name)
    if base is None and (missing := [key for key in _REQUIRED if key not in given]):
        raise ValueError(f"device lacks {' and '.join(missing)}")
    figures: dict[str, Any] = {
        key: _rates(given[key]) if key == "flops_per_second" else _positive(given[key], key)
        for key in _FIGURES
        if key in given
    }
    if "memory_bytes" in figures:
        figures["memory_bytes"] = math.ceil(figures["memory_bytes"])
    if base is None:
        return Device(name, **figures)
    return base._replace(**figures, source="" if figures else base.source)


def _rates(given: object) -> dict[str, float]:
    """FLOP/s by type. A single number is the rate for every type."""
    if not isinstance(given, Mapping):
        return {"f32": _positive(given, "flops_per_second")}
    if not given or any(dtype not in _DTYPES for dtype in given):
        raise ValueError(
            f"the keys of device's flops_per_second must be among {', '.join(_DTYPES)}"
        )
    return {dtype: _positive(rate, f"flops_per_second[{dtype!r}]") for dtype, rate in given.items()}


def _positive(figure: Any, key: str) -> float:
    is_number = isinstance(figure, numbers.Real) and not isinstance(figure, bool)
    if not is_number or not 1 <= figure < 1e30:
        raise ValueError(f"device's {key} must be a number from 1 to 1e30, not {_shown(figure)}")
    return float(figure)


def _shown(value: object) -> str:
    return printable(shorten(repr(value), 40))
