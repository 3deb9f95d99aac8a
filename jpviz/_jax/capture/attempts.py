"""Calling the user's function under `make_jaxpr`: once, unless it needs a number's value."""

import inspect
import keyword
import sys
from collections.abc import Callable, Collection, Sequence
from typing import Any

import jax
import numpy as np

from jpviz._ir import Leaf
from jpviz._ir.call import Operand
from jpviz._jax import compat
from jpviz._jax.capture import recorder, retries
from jpviz._jax.capture.arguments import FlatCall, flat_result, with_shared_arrays
from jpviz._jax.capture.caches import FreshTraces
from jpviz._jax.capture.equivalence import are_equivalent
from jpviz._jax.capture.late_inputs import LateInputs
from jpviz._jax.capture.trees import is_array
from jpviz._jax.capture.unfinished import unfinished
from jpviz._jax.capture.updates import forwarded_inputs

_EXACT_RETRIES = 2
"""After so many numbers were found one by one, every integer is made static at once."""


class Attempt:
    """One call, with the numbers in `static` left as they are.

    If it fails and is to `show` that, `jaxpr` is the program as far as it got.
    """

    def __init__(
        self, call: FlatCall, static: Collection[int], *, show: bool = False, reuse: bool = False
    ) -> None:
        self.call, self.static = call, frozenset(static)
        self.traced = call.traced(static)
        self._caches = FreshTraces(reuse)
        self.error: Exception | None = None
        self.diagnosis: retries.Diagnosis | None = None
        self.jaxpr: Any = None
        self.outputs: list[Leaf] = []
        self.rebuild_result: Callable[[Sequence[Any]], Any] = list
        self.operands: list[Operand] = []
        """The operands of the call that failed."""
        self._show = show
        self._changed: list[int] = []
        self._late = LateInputs()

        leaves, values = call.leaves(self.traced), call.values(self.traced)
        flat = _named(lambda *tracers: self._run(tracers), call, leaves)
        # An axis that is new misses every cache: the way to trace afresh in a JAX we do not know.
        axes = None if compat.trace_caches() else [(object(), 1)]
        with self._late.intercepting(), recorder.recording(sys._getframe()) as self.recording:
            try:
                self.jaxpr = jax.make_jaxpr(flat, axis_env=axes)(*values)
            except Exception as error:
                if self.diagnosis is None:
                    raise
                self.error = error
        leaves, self.arguments = self._late.added_to(leaves, values)
        self.inputs = with_shared_arrays(leaves, self.arguments)
        if self._changed:
            self._name_updates()

    def stale_jaxprs(self) -> list[Any]:
        """The jaxprs that JAX cached before an edit, and that a real call would still run."""
        stale, doubtful = self._caches.compare(self._late.values_by_tracer())
        if stale or not doubtful or self.error is not None:
            return stale
        real = Attempt(self.call, self.static, reuse=True)
        agree = real.error is None and are_equivalent(
            compat.open_jaxpr(real.jaxpr), compat.open_jaxpr(self.jaxpr)
        )
        return [] if agree else doubtful

    def _run(self, tracers: Sequence[Any]) -> list[Any]:
        late = self._late
        late.trace = compat.current_trace()
        try:
            with self._caches.active():
                result, after = self.call.call(self.traced, tracers)
            pairs = [*zip(tracers, after), *late.before_and_after()]
        except Exception as error:
            self.diagnosis = self._diagnose(error, late.trace)
            if self._show:
                with compat.degrading("it cannot show how far a failing function got"):
                    self.jaxpr, self.operands = unfinished(error, late.trace)
            raise
        finally:
            late.trace = None
        self.outputs, arrays, self.rebuild_result = flat_result(result)
        self._changed = [
            at for at, (old, new) in enumerate(pairs) if new is not old and is_array(new)
        ]
        return arrays + [pairs[at][1] for at in self._changed]

    def _diagnose(self, error: Exception, trace: Any) -> retries.Diagnosis:
        position = {leaf: at for at, leaf in enumerate(self.traced)}
        numbers, integers = (
            [position[leaf] for leaf in leaves if leaf in position]
            for leaves in (self.call.numbers, self.call.integers)
        )
        found = retries.Diagnosis(frozenset(), ())
        with compat.degrading("it cannot tell which Python numbers must be static"):
            found = retries.diagnose(error, trace, numbers, integers)
        return found._replace(numbers=frozenset(self.traced[at] for at in found.numbers))

    def _name_updates(self) -> None:
        """Output only the state that changed: a library's jit or scan returns all of it."""
        outvars, count = compat.open_jaxpr(self.jaxpr)[0].outvars, len(self.outputs)
        rows = zip(self._changed, outvars[count:], forwarded_inputs(self.jaxpr)[count:])
        updates = {at: variable for at, variable, source in rows if source != at}
        self.jaxpr = compat.with_outputs(self.jaxpr, [*outvars[:count], *updates.values()])
        self.outputs += [self.inputs[at]._replace(held=True, same_as=None) for at in updates]


def with_fewest_statics(call: FlatCall, show: bool) -> Attempt:
    """The attempt that succeeded, or the one whose error is the user's."""
    limits = np.iinfo(jax.dtypes.canonicalize_dtype(int))
    integers = zip(call.integers, call.values(call.integers))
    too_large = [at for at, n in integers if not limits.min <= n <= limits.max]
    attempt = Attempt(call, too_large, show=show)
    count = 0
    while attempt.diagnosis is not None and (numbers := attempt.diagnosis.numbers):
        count += 1
        others = call.integers if count > _EXACT_RETRIES else call.integers_beside(numbers)
        retry = Attempt(call, attempt.static.union(numbers, others), show=show)
        if retry.error is not None and retry.diagnosis is not None:
            if retries.was_in_vain(attempt.diagnosis, retry.error, retry.diagnosis):
                break
            if not retry.diagnosis.is_certain and not attempt.diagnosis.is_certain:
                return retry
        attempt = retry
    return attempt


def _named(flat: Any, call: FlatCall, leaves: Sequence[Leaf]) -> Any:
    """`flat` with the user's name, line and parameter names, which JAX's errors quote."""
    flat.__name__ = flat.__qualname__ = call.name
    names = [leaf.name for leaf in leaves]
    if len(set(names)) == len(names) and all(
        n.isidentifier() and not keyword.iskeyword(n) for n in names
    ):
        parameters = [inspect.Parameter(n, inspect.Parameter.POSITIONAL_ONLY) for n in names]
        flat.__signature__ = inspect.Signature(parameters)
    else:
        flat.__signature__ = inspect.signature(flat)
    if call.definition is not None:
        flat.__wrapped__ = call.definition
    return flat
