"""Documents of earlier format versions, rewritten as the current one."""

from typing import Any

from jpviz._ir.store.codec import Damage

_LAYOUTS_OF_VERSION_1 = {
    "frame": "file line function caller library callee",
    "group": "name kind start stop parent class_name library phase frame",
    "op": "primitive operands results params frame phase effects form regions",
    "port": "role slot note",
    "value": "type name literal",
}


def migrated(document: dict[str, Any], version: int) -> dict[str, Any]:
    return _from_version_1(document) if version == 1 else document


def _from_version_1(document: dict[str, Any]) -> dict[str, Any]:
    """Version 1 stored finished overlays and findings, which are kept as they are."""
    layouts = {row: fields.split() for row, fields in _LAYOUTS_OF_VERSION_1.items()}
    program = document.get("program")
    if isinstance(program, dict) and "xla_memory" in program:
        program = dict(program)
        program["compiled"] = {"platform": "", "memory": _xla_memory(program.pop("xla_memory"))}
        document = {**document, "program": program}
    return {**document, "layouts": layouts}


def _xla_memory(pairs: Any) -> dict[str, Any]:
    try:
        return {f"{part}_bytes": amount for part, amount in pairs}
    except (TypeError, ValueError):
        raise Damage("should be a list of pairs", "program.xla_memory") from None
