"""The roofline model: the least time that each operation can take on a device, and what sets it.

A kernel takes the longer of its arithmetic at the peak rate and its traffic at the peak bandwidth.
Kernels and transfers run one after another. Figures are for one device.
"""

import functools
from collections import defaultdict
from typing import Literal, NamedTuple, TypeAlias

from jpviz._analysis.cost import live_bytes, live_flops
from jpviz._analysis.cost.kernels import is_launch
from jpviz._analysis.cost.least_traffic import Fusion, Kernel
from jpviz._analysis.liveness import dead_calls, liveness_of
from jpviz._analysis.per_device import per_device_of
from jpviz._analysis.totals import Total
from jpviz._ir import Body, Graph, Op, primitives, shared_place
from jpviz._ir.device import Device
from jpviz._ir.graph import LEAF_FORMS
from jpviz._ir.repetition import running_regions, runs_of

Bound: TypeAlias = Literal["compute", "memory", "communication"]

_RATES = {
    "f32": ("tf32", "f32", "bf16"),
    "bf16": ("bf16", "f16"),
    "f16": ("f16", "bf16"),
    "f8": ("f8", "bf16"),
    "f4": ("f4", "f8", "bf16"),
    "i8": ("i8", "bf16"),
    "u8": ("i8", "bf16"),
    "i4": ("i4", "i8", "bf16"),
    "f64": ("f64", "f32"),
}
"""By a product's element type: the rates that can apply, the fittest first."""


class Least(NamedTuple):
    """The least time of one run of an operation, under the bound that sets it, and its bytes."""

    compute_seconds: float = 0
    memory_seconds: float = 0
    nbytes: float = 0

    def times(self, factor: float) -> "Least":
        return Least(*(figure * factor for figure in self))

    def plus(self, other: "Least") -> "Least":
        return Least(*(a + b for a, b in zip(self, other)))


def peak_rate(device: Device, body: Body, op: Op) -> float:
    """The peak FLOP/s for an operation. With no fitting figure, the fastest keeps it a bound."""
    rates = device.flops_per_second
    types = [body.values[value].type for value in op.operands]
    choices: tuple[str, ...] = ("f32",)
    if types and (is_launch(op) or op.primitive in primitives.CONTRACTIONS):
        if is_launch(op):
            dtype = max(types, key=lambda type_: type_.nbytes or 0).dtype
        else:
            dtype = max(types[:2], key=lambda type_: type_.itemsize).dtype
        if dtype != "f32" or "HIGHEST" not in str(op.param("precision")):
            choices = _RATES.get(dtype.partition("_")[0], choices)
    return next((rates[name] for name in choices if name in rates), max(rates.values()))


class Roofline:
    def __init__(self, graph: Graph, device: Device) -> None:
        self._graph, self._device = graph, device
        self._flops, self._bytes = live_flops(graph, True), live_bytes(graph, True)
        self._live = liveness_of(graph).ops
        self.by_place: dict[str, Least | None] = {
            shared_place(body, at): Least() for body, at in dead_calls(graph)
        }
        """By shared place. None where a shape is symbolic."""
        self.flops_by_rate: dict[float, float] = defaultdict(float)
        self._runs: dict[int, float] = defaultdict(float, {len(graph.bodies) - 1: 1})
        self._fused: dict[int, Least] = {}
        """For a body that is fused into its callers' kernels: its part of them, in all its runs."""
        type_of = per_device_of(graph).type
        fusions: dict[int, Fusion] = {}
        for number in reversed(self._live):
            types = functools.partial(type_of, number)
            fusions[number] = Fusion(graph.bodies[number], self._live[number], types, fusions)
        for number in self._live:
            if number in self._fused and self._runs[number]:
                each_run = self._fused[number].times(1 / self._runs[number])
                self._divide(number, self._live[number], each_run)
            elif number in self._runs:
                for kernel in fusions[number].kernels():
                    self._add(number, kernel, fusions)

    def _add(self, number: int, kernel: Kernel, fusions: dict[int, Fusion]) -> None:
        body = self._graph.bodies[number]
        first = body.ops[kernel.ops[0]]
        is_fused = first.form == "call" and fusions[first.regions[0].body].is_fusible
        if first.form not in LEAF_FORMS and not is_launch(first) and not is_fused:
            for _, region in running_regions(first):
                self._runs[region.body] += self._runs[number] * (runs_of(first, True) or 0)
            return
        rate = peak_rate(self._device, body, first)
        flops = sum(self._flops.ops[number].get(at, Total()).amount for at in kernel.ops)
        self.flops_by_rate[rate] += flops * self._runs[number]
        nbytes = kernel.nbytes
        if is_launch(first):
            nbytes = int(self._bytes.ops[number].get(kernel.ops[0], Total()).amount)
        compute, memory = flops / rate, nbytes / self._device.bytes_per_second
        least = Least(compute, 0, nbytes) if compute > memory else Least(0, memory, nbytes)
        self._divide(number, kernel.ops, least)

    def _divide(self, number: int, ops: list[int], least: Least) -> None:
        """Share a kernel's time among its operations, by what each would move unfused."""
        moved = [self._bytes.ops[number].get(at, Total()) for at in ops]
        whole = sum(total.amount for total in moved)
        for at, total in zip(ops, moved):
            op = self._graph.bodies[number].ops[at]
            part = least.times(total.amount / whole if whole else 1 / len(ops))
            if op.form == "call":
                inner, runs = op.regions[0].body, self._runs[number]
                self._runs[inner] += runs
                self._fused[inner] = self._fused.get(inner, Least()).plus(part.times(runs))
            else:
                self.by_place[shared_place(number, at)] = None if total.unknown else part
