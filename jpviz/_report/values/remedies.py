"""For each cause of a NaN or Inf: the evidence, and what to do."""

from jpviz._analysis.values.blame import Blame
from jpviz._analysis.values.causes import DOMAINS, Cause, Kind, epsilon_in_root
from jpviz._analysis.values.indices import OutOfBounds, described
from jpviz._ir import Graph, Path
from jpviz._ir.sites import op_at, value_at
from jpviz._report.values import indices, words

_SAFE_ARGUMENT = "jnp.where(ok, f(jnp.where(ok, x, 1.0)), 0.0)"
_CONSTANT = "Look at what made the constant, or at why this branch of the code was chosen."
FAILED_SOLVE = (
    "Check `solution.result` before you use `solution.ys`, or leave `throw=True`. A solve that "
    "runs out of steps needs a larger max_steps, looser tolerances or a stiff solver."
)
BLOW_UP = (
    "Keep the feedback of one iteration on the next below 1 in size: take a smaller step or "
    "learning rate, or damp, clip or normalise the carry."
)
REMEDIES: dict[Kind, str] = {
    "masked": "jnp.where discards the value but not its derivative. Make the argument safe as "
    f"well: {_SAFE_ARGUMENT}.",
    "literal": _CONSTANT,
    "constant": _CONSTANT,
    "failed_solve": FAILED_SOLVE,
    "blow_up": BLOW_UP,
    "repeated_values": "Part the repeated values with a small perturbation of the matrix. If you "
    "need only the values, use eigvalsh, or svd with compute_uv=False.",
    "rank_deficient": "Regularise the matrix, or take only its singular values: compute_uv=False.",
    "barely_indefinite": "Add a small multiple of the identity to it (jitter), or use float64.",
    "indefinite": "Look at how the matrix is built. It is too far from positive definite for "
    "rounding to be the cause: a multiple of the identity would have to exceed that eigenvalue.",
    "singular": "Regularise it with a small multiple of the identity, or use jnp.linalg.lstsq.",
    "lost_epsilon": "Do this step in float32, or use a larger epsilon, such as eps=1e-4.",
    "lost_margin": "Use a larger epsilon, or work from logits: jax.nn.log_sigmoid, log_softmax.",
    "zero_epsilon": "Set {epsilon}, which goes inside the root: {epsilon}=1e-8.",
    "steep_root": "Put an epsilon inside the root, as in jnp.sqrt(x + eps) or "
    f"jnp.sqrt(jnp.sum(x**2) + eps), or guard it: {_SAFE_ARGUMENT}.",
    "steep": "The derivative is infinite at this point. Move the argument off it, with an epsilon "
    f"or with {_SAFE_ARGUMENT}, or give the function a jax.custom_jvp.",
    "zero_times_inf": "Zero times infinity is NaN, so a product cannot mask. Select with "
    "jnp.where(ok, x, 0.0), or mask with a large finite number.",
    "inf_meets_inf": "Two infinities met. If they are masks, a whole row is masked.",
    "log_of_zero": "Keep its argument above zero: jnp.maximum(x, tiny), or add an epsilon. For the "
    "log of a probability, use jax.nn.log_softmax or log_sigmoid.",
    "log_of_underflow": "Stay in log space: add up the logs, or use jnp.linalg.slogdet or "
    "jax.nn.logsumexp.",
    "zero_divisor": "Keep the divisor away from zero: add an epsilon, or divide by "
    "jnp.where(ok, d, 1).",
    "at_the_edge": "Clip its argument to just inside {domain}.",
    "rounded_out": "It is out by no more than rounding: clip it to {domain}.",
    "out_of_domain": "Its argument must lie in {domain}, and is out by more than rounding: look at "
    "what made it.",
    "negative_base": "Keep the base above zero if the power is fractional.",
    "half_overflow": "The result is too large for float16, which ends at 65,504: do this step in "
    "float32 or bfloat16, or scale it down.",
    "exp_overflow": "Subtract the maximum first, or stay in log space: jax.nn.logsumexp, "
    "log_softmax, softplus.",
    "cast_overflow": "The value is too large for the narrower type: scale it down first.",
    "overflow": "The result is too large for its type: check the scale, or use a wider type.",
}


def remedy(graph: Graph, blame: Blame) -> str:
    """What to do; empty where the cause is not known."""
    if blame.operation is not None and blame.cause.kind == "bad_index":
        return indices.remedy(graph, _bad_index(graph, blame, blame.operation))
    name = op_at(graph, blame.operation).primitive if blame.operation else ""
    low, high = (words.roughly(bound) for bound in DOMAINS.get(name, (0.0, 0.0)))
    epsilon = epsilon_in_root(graph, blame.operation) if blame.operation else ""
    return REMEDIES.get(blame.cause.kind, "").format(domain=f"[{low}, {high}]", epsilon=epsilon)


def evidence(graph: Graph, blame: Blame, operation: Path) -> str:
    """What the values show, beyond those of the operation itself."""
    cause, where = blame.cause, words.at(graph, blame.cause.at)
    match cause.kind:
        case "literal":
            return "The code asks for NaN here."
        case "constant":
            return "A constant array holds NaN."
        case "bad_index":
            return indices.what_happened(graph, _bad_index(graph, blame, operation))
        case "failed_solve":
            return f"The Inf is what the failed solve{where} left in place of its results."
        case "blow_up":
            return f"A carry of the loop{where} grows without bound."
        case "lost_epsilon":
            return f"The epsilon{where} rounds to 0 in float16, as anything below 3e-8 does."
        case "lost_margin":
            return f"One minus the epsilon{where} rounds to 1."
        case "zero_epsilon":
            return "The library takes the sqrt of 0, where its slope is infinite."
        case "steep_root":
            return "The slope of sqrt is infinite at 0."
    return _of_matrix(graph, cause)


def _bad_index(graph: Graph, blame: Blame, operation: Path) -> OutOfBounds:
    records = graph.run.bad_indices if graph.run else ()
    record = next(one for one in records if one.place == blame.fault.birth.place)
    return described(graph, operation, record)


def _of_matrix(graph: Graph, cause: Cause) -> str:
    if cause.matrix is None or cause.at is None:
        return ""
    op = op_at(graph, cause.at)
    least, greatest, repeated = map(words.roughly, cause.matrix)
    if cause.kind == "repeated_values":
        values = "singular values" if op.primitive == "svd" else "eigenvalues"
        return (
            f"The matrix has repeated {values}: two are equal to {repeated}, and the derivative "
            "divides by their gap."
        )
    if cause.kind == "rank_deficient":
        return "The matrix has a singular value of 0, and the derivative divides by it."
    if cause.kind == "singular":
        return "The matrix is singular: one of its pivots is 0."
    dtype = value_at(graph, (cause.at[:-1], op.operands[0])).type.dtype
    precision = f" in {dtype.replace('f', 'float')}" if cause.kind == "barely_indefinite" else ""
    return (
        f"The matrix is not positive definite{precision}: its eigenvalues run from {least} to "
        f"{greatest}."
    )
