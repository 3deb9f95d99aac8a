"""The order of a computation's kernels.

It is the program's own, except that a kernel which needs no more memory than it frees runs as soon
as it can. So, as in XLA, each layer's weights are updated as soon as their gradient is known.
"""

import heapq
from collections import defaultdict
from collections.abc import Mapping

from jpviz._analysis.memory.dataflow import Array, Computation, Step

_NEGLIGIBLE_BYTES = 64
"""Scalars, such as a learning rate, must not hold back the kernels that read them."""
_NEGLIGIBLE_SHARE = 1 / 64
"""An input this small beside a kernel's temporaries, such as a norm, must not delay the kernel."""


def scheduled(computation: Computation, replaced: Mapping[Array, Array]) -> list[Step]:
    """The steps in running order. `replaced` maps an output to the input that it overwrites."""
    steps, outputs = computation.steps, set(computation.outputs.values())
    readers: dict[Array, set[int]] = defaultdict(set)
    for at, step in enumerate(steps):
        for array in step.operands:
            readers[array].add(at)
    missing = [sum(array.maker is not None for array in step.operands) for step in steps]

    def is_free_to_run(at: int) -> bool:
        step = steps[at]
        if missing[at] or step.inner or step.op is None or step.op.effects:
            return False
        growth = sum(
            array.nbytes
            for array in step.results
            if array not in outputs or (array in replaced and not readers[replaced[array]] <= {at})
        )
        read = [array for array in step.operands if array.maker and array not in outputs]
        growth -= sum(array.nbytes for array in read if len(readers[array]) == 1)
        return growth <= _NEGLIGIBLE_BYTES + _NEGLIGIBLE_SHARE * sum(a.nbytes for a in read)

    order: dict[int, Step] = {}
    candidates = list(range(len(steps)))
    in_order = (at for at in range(len(steps)) if at not in order)
    while len(order) < len(steps):
        if not candidates:
            at = next(in_order)
        elif (at := heapq.heappop(candidates)) in order or not is_free_to_run(at):
            continue
        order[at] = step = steps[at]
        for array in step.operands:
            readers[array].remove(at)
            if len(readers[array]) == 1:
                heapq.heappush(candidates, *readers[array])
        for array in step.results:
            for reader in readers[array]:
                missing[reader] -= 1
                heapq.heappush(candidates, reader)
    return list(order.values())
