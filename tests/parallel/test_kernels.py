"""What XLA fused, removed, kept in memory and copied."""

import jax
import jax.numpy as jnp
import pytest
from jax import lax

import jpviz
from jpviz._ir import path_of, source_of
from jpviz._report import xla
from tests.parallel.helpers import op_at, unplaced, words


def layer(x, w):
    product = x @ w
    unused = lax.cos(product)  # noqa: F841
    hidden = lax.sin(lax.sort(product))
    twin = lax.sin(lax.sort(product))
    return lax.exp(hidden) - twin


def test_operations_are_told_by_their_kernel_or_as_removed():
    program = jpviz.trace(layer, compiled=True)(unplaced(64, 64), unplaced(64, 64))
    overlay = program._facts.overlay("fusion")
    by_category = {}
    for place, category in sorted(overlay.categories.items(), key=lambda pair: path_of(pair[0])):
        by_category.setdefault(category, []).append(op_at(program, place).primitive)
    assert by_category == {
        "kernel 1": ["dot_general"],
        "kernel 2": ["sort"],
        "kernel 3": ["sin", "exp", "sub"],
        "removed": ["cos", "sort", "sin"],
    }
    assert overlay.summary == "3 kernels for the CPU, 1 of them fused; 3 operations removed"
    shown = words(program.draw(color_by="fusion"))
    assert all(category in shown for category in by_category)


def test_a_call_shows_the_kernels_inside_it():
    inner = jax.jit(lambda x: lax.sin(lax.cos(lax.sort(x))))

    def deep(x, w):
        for _ in range(6):
            x = inner(x) @ w
        return x

    program = jpviz.trace(deep, compiled=True)(unplaced(64, 64), unplaced(64, 64))
    overlay = program._facts.overlay("fusion")
    assert overlay.categories["2.0.0"] != overlay.categories["2.0.1"] == overlay.categories["2.0.2"]
    assert "and 15 others" in words(program.draw(color_by="fusion", depth=0))  # Of 18 kernels.


def test_fusion_needs_a_compiled_program():
    with pytest.raises(ValueError, match="compiled=True"):
        jpviz.draw(jnp.sin, color_by="fusion")(1.0)


def decode(cache, token, at):
    return lax.dynamic_update_slice(cache, token, (at, 0)), jnp.sin(token)


DECODE_ARGS = unplaced(4096, 64), unplaced(1, 64), jax.ShapeDtypeStruct((), jnp.int32)


def rows(program, title):
    tables = [table for table in xla.tables(program._graph) if table.title == title]
    return [row.cells for table in tables for row in table.rows]


def test_a_cache_is_copied_unless_it_is_donated():
    copying = jpviz.trace(jax.jit(decode), compiled=True)(*DECODE_ARGS)
    ((array, size, count, operation, source),) = rows(copying, "Copies that XLA makes")
    assert (array, size, count) == ("cache f32[4096,64]", "1.0 MiB", "1")
    assert operation == "dynamic_update_slice"
    assert source.endswith(f":{decode.__code__.co_firstlineno + 1}")
    donating = jpviz.trace(jax.jit(decode, donate_argnums=0), compiled=True)(*DECODE_ARGS)
    assert rows(donating, "Copies that XLA makes") == []
    assert all(buffer.array.size < 4096 * 64 for buffer in donating._graph.compiled.buffers)


def test_the_largest_buffer_is_at_its_line_and_a_fused_array_is_none():
    def pairs(x):
        distances = jnp.sin(x[:, None] - x)
        return lax.sort(jnp.exp(distances))[:, 0]

    program = jpviz.trace(pairs, compiled=True)(unplaced(512))
    large = [b for b in program._graph.compiled.buffers if b.array.size == 512 * 512]
    assert 1 <= len(large) <= 2  # What is sorted, and what comes of it.
    lines = {int(source_of(program._graph, path_of(b.place)).rpartition(":")[2]) for b in large}
    assert lines == {pairs.__code__.co_firstlineno + 2}


def test_a_statement_is_removed_only_if_all_of_it_is():
    def scale(x):
        return lax.sin(x * (lax.cos(1.0) + lax.exp(2.0)))

    program = jpviz.trace(scale, compiled=True)(unplaced(64))
    assert "removed" in program._facts.overlay("fusion").categories.values()
    nodes = program.draw(color_by="fusion").to_string().splitlines()
    labels = [node.partition("label=")[2] for node in nodes]
    (statement,) = [label for label in labels if "lax.sin" in label]
    assert "kernel 1" in statement and "removed" not in statement
