"""Which arguments are a model's parameters, its other state, or an optimizer's.

A library's types decide first, then the names of arguments and keys, then the names of leaves.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import jax

from jpviz._ir import Leaf
from jpviz._ir.call import Role
from jpviz._jax import libraries
from jpviz._jax.libraries import Library, Node, Variable

_PARAMETERS = r"param(eter)?s?|weights"
_NAMES: tuple[tuple[Role, str], ...] = (
    ("state", r"batch_stats|(\w+_)?caches?|(model|net|network|bn)_state|buffers"),
    ("", r"(\w+_)?(grad(ient)?s?|updates|batch(es)?|data|inputs|(co)?tangents?)|grads?_\w+"),
    ("", rf"(env|hyper|h|sim|sample|class|loss|importance|attention|attn)_?({_PARAMETERS})"),
    ("optimizer", r"(\w+_)?opt(im(i[sz]er)?)?(_(states?|var(iable)?s|weights))?|momenta"),
    ("state", rf"(ema|target|avg|old)_({_PARAMETERS}|model|net|network)|({_PARAMETERS})_ema"),
    ("parameter", rf"(\w+_)?({_PARAMETERS})(_\w+|\d+)?|trainable(_var(iable)?s)?"),
)
_WEIGHT = re.compile(r"(w|W|weight|kernel|bias|embeddings?)(\d+|_\w+)?|W[a-z]{1,2}|w[qkvo]")
_BIAS = re.compile(r"b(\d+|_\w+|[a-z])?")
_VELOCITY, _QUATERNION = {"u", "v", "w"}, {"w", "x", "y", "z"}
_MODELS = ("model", "net", "network", "layers", "blocks", "variables", "theta")


def roles_of(structure: Any, keys: Sequence[tuple[str, ...]], depth: int) -> list[Role | None]:
    """For each leaf of one argument, whose name is the first `depth` of its keys."""
    roles: list[Role | None] = [None] * len(keys)
    adapters = libraries.imported()

    def visit(tree: Any, start: int, depth: int, siblings: list[str], role: Role | None) -> None:
        name = _bare(keys[start][depth - 1])
        children = [child for child in tree.children() if child.num_leaves]
        starts = [start]
        for child in children:
            starts.append(starts[-1] + child.num_leaves)
        names = [_bare(keys[at][depth]) for at in starts[:-1]]
        role = _role_by_name(name) if role is None else role
        if children and role in (None, "parameter"):
            role = _role_by_type(Node(tree.node_data()[0], name, names, siblings, role), adapters)
        if children and role in (None, "parameter"):
            for child, at in zip(children, starts):
                if role is None or child.num_nodes > 1:
                    visit(child, at, depth + 1, names, role)
                else:
                    roles[at] = role
        else:
            roles[start : start + tree.num_leaves] = [role] * tree.num_leaves

    if keys:
        visit(structure, 0, depth, [], None)
    return roles if "parameter" in roles else _with_unnamed_model(roles, keys)


def _bare(key: str) -> str:
    return key.strip(".[]'\"")


def _role_by_name(name: str) -> Role | None:
    return next((role for role, pattern in _NAMES if re.fullmatch(pattern, name)), None)


def _role_by_type(node: Node, adapters: Iterable[Library]) -> Role | None:
    return next((role for one in adapters if (role := one.role(node)) is not None), node.role)


def _with_unnamed_model(
    roles: list[Role | None], keys: Sequence[tuple[str, ...]]
) -> list[Role | None]:
    """The roles, with unknown leaves as parameters if the argument's names are a model's."""
    unknown = [path for path, role in zip(keys, roles) if role is None]
    names = {_bare(path[-1]) for path in unknown}
    if names >= _VELOCITY or names >= _QUATERNION:
        names.remove("w")
    if any(map(_WEIGHT.fullmatch, names)) or any(map(_is_in_model, unknown)):
        return ["parameter" if role is None else role for role in roles]
    return roles


def _is_in_model(path: tuple[str, ...]) -> bool:
    return any(_bare(key) in _MODELS for key in path[:-1])


def with_sibling_roles(leaves: Sequence[Leaf]) -> list[Leaf]:
    """The leaves, with roles corrected by the arguments beside them.

    An argument `b` is a bias only beside a weight, and `w` is no weight beside `u` and `v`.
    """
    plain = [leaf for leaf in leaves if len(leaf.keys) == 1]
    if _VELOCITY.issubset(leaf.name for leaf in plain):
        return [leaf._replace(role="") if leaf.keys == ("w",) else leaf for leaf in leaves]
    if not any(leaf.role == "parameter" and _WEIGHT.fullmatch(leaf.name) for leaf in plain):
        return list(leaves)
    biases = {leaf for leaf in plain if _BIAS.fullmatch(leaf.name)}
    return [leaf._replace(role="parameter") if leaf in biases else leaf for leaf in leaves]


def can_be_learnt(value: Any) -> bool:
    """Whether a leaf can be a parameter: an array, and not a Python number or a random key."""
    dtype = getattr(value, "dtype", None)
    return dtype is not None and not jax.dtypes.issubdtype(dtype, jax.dtypes.prng_key)


def with_listed_roles(
    leaves: Sequence[Leaf], values: Sequence[Any], lists: Iterable[Sequence[Variable]]
) -> list[Leaf]:
    """Give the roles of a model's list of variables to the first list of arrays of its shapes."""
    found = list(leaves)
    members: dict[tuple[str, ...], list[int]] = {}
    for at, leaf in enumerate(leaves):
        if len(leaf.keys) > 1:
            members.setdefault(leaf.keys[:-1], []).append(at)
    for variables in lists:
        shapes = [variable.value.shape for variable in variables]
        for parent, indices in members.items():
            is_alike = [getattr(values[at], "shape", None) for at in indices] == shapes
            if is_alike and _role_by_name(_bare(parent[-1])) != "":
                for at, variable in zip(members.pop(parent), variables):
                    found[at] = found[at]._replace(role=variable.role)
                break
    return found
