"""What the outline says, and that it fits."""

import re

import jax
import jax.numpy as jnp
import pytest
from rich.cells import cell_len

import jpviz
from jpviz._ir import Row, Table
from jpviz._output.text import Screen, outline
from jpviz._output.text.tables import table_lines
from jpviz._view.options import checked
from tests.programs import constructs
from tests.store.samples import VERSION_1


def text(program, screen=100, **options):
    screen = Screen(screen) if isinstance(screen, int) else screen
    return outline(program._facts, checked(**options), screen)


def traced(name):
    function, args = constructs.CASES[name]()
    return jpviz.trace(function)(*args)


def layer(w, x):
    hidden = x @ w
    return jnp.tanh(hidden)


def network(weights, x):
    for w in weights:
        x = layer(w, x)
    total, _ = jax.lax.scan(lambda total, row: (total + row, None), x[0], x)
    return total


def test_groups_types_and_counts():
    program = jpviz.trace(network)([jnp.ones((4, 4)) for _ in range(12)], jnp.ones((2, 4)))
    lines = [" ".join(line.split()) for line in text(program, 99, depth=0).splitlines()]
    assert lines[0] == f"network: {program._graph.root.size} operations"
    assert "├ weights 12 arrays · 192 parameters" in lines and "└ x f32[2,4]" in lines
    assert any(
        re.fullmatch(r"├ x = layer\(w, x\) .*×12 .*f32\[2,4\] .*2 op.*", line) for line in lines
    )
    assert any(re.match(r"└ scan ×2 .*f32\[4\]", line) for line in lines)
    assert "└ total f32[4]" in lines
    assert "f32" not in text(program, show_avals=False)


def test_operations_read_like_the_source():
    program = jpviz.trace(layer)(jnp.ones((8, 4)), jnp.ones((2, 8)))
    assert text(program, 80).splitlines() == [
        "layer: 2 operations",
        "",
        "inputs",
        "├ w                 f32[8,4]",
        "└ x                 f32[2,8]",
        "layer",
        "├ hidden = x @ w    f32[2,4]",
        "└ jnp.tanh(hidden)  f32[2,4]",
        "outputs",
        "└ layer             f32[2,4]",
    ]
    unnamed = jpviz.trace(lambda x: jnp.sin(x) / jnp.cos(x))(1.0)
    assert "└ jnp.sin(x) / jnp.cos(x) " in text(unnamed, 80)


@pytest.mark.once
@pytest.mark.parametrize("width", [20, 40, 60, 80, 120])
def test_every_overlay_shows_and_fits(width):
    program = jpviz.load(VERSION_1)
    for overlay in program._facts.overlays():
        shown = text(program, width, color_by=overlay.name)
        assert max(map(cell_len, shown.splitlines())) <= width
        squeezed = "".join(shown.split())
        titles = (table.title for table in overlay.tables if table.rows)
        for words in (overlay.summary, overlay.method, *titles):
            assert "".join(words.split()) in squeezed


@pytest.mark.once
@pytest.mark.parametrize("width", [40, 60, 80])
def test_the_answer_is_marked_and_never_cut(width):
    shown = text(jpviz.load(VERSION_1), width)
    (marked,) = [line for line in shown.splitlines() if line.startswith("! ")]
    assert "log(left)" in marked
    words = " ".join(re.sub("[│├└]", "", shown).split())
    assert "first NaN, 3rd iteration: log(-2) = NaN" in words
    assert "fixture_model.py:12: nan: log made the first NaN" in words


@pytest.mark.parametrize("name", ["awkward_names", "cond_in_while_in_scan", "no_equations"])
def test_wide_characters_and_deep_nesting_fit(name):
    program = traced(name)
    for width in (20, 33, 60):
        shown = text(program, width, collapse_primitives=False, max_nodes=None)
        assert max(map(cell_len, shown.splitlines())) <= width


@pytest.mark.once
def test_users_words_stay_text():
    def f(tree):
        with jax.named_scope("[bold red]x[/] \x1b[2J\x07\nnext"):
            return jnp.sin(jnp.cos(tree[":smile:"]))

    shown = text(jpviz.trace(f)({":smile:": 1.0}), collapse_primitives=False)
    assert r"[bold red]x[/] \x1b[2J\x07\nnext" in shown and ":smile:" in shown
    assert not re.search("[\x00-\x09\x0b-\x1f]", shown)


@pytest.mark.once
def test_a_terminal_without_unicode_gets_ascii():
    shown = text(jpviz.load(VERSION_1), Screen(60, encoding="ascii"), color_by="memory")
    assert shown.isascii() and "scan x4" in shown
    assert max(map(len, shown.splitlines())) <= 60


@pytest.mark.once
@pytest.mark.parametrize(
    ("is_terminal", "variables", "is_coloured"),
    [
        (True, {}, True),
        (False, {}, False),
        (True, {"NO_COLOR": "1"}, False),
        (True, {"TERM": "dumb"}, False),
    ],
)
def test_colour_only_on_a_terminal(monkeypatch, is_terminal, variables, is_coloured):
    program = jpviz.load(VERSION_1)
    for name, value in {"NO_COLOR": "", "TERM": "xterm", "COLUMNS": "70", **variables}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("sys.stdout.isatty", lambda: is_terminal)
    assert ("\x1b[" in str(program)) == is_coloured
    assert re.sub(r"\x1b\[[\d;]*m", "", str(program)) == text(program, 70)


@pytest.mark.once
@pytest.mark.parametrize("width", [40, 50, 70, 130])
def test_a_table_loses_no_cell_at_any_width(width):
    cells = ("params['encoder']['Block_11']['kernel']", "12.5 MiB", "a rather long remark " * 2)
    table = Table("Sizes", ("Name", "Own size", "Remark"), (Row(cells),) * 3)
    lines = [line.plain.rstrip() for line in table_lines(table, Screen(width))]
    assert max(map(len, lines)) <= width
    for word in ("['Block_11']", "['kernel']", "12.5 MiB"):
        assert "\n".join(lines).count(word) == 3
    assert "\n".join(lines).count("remark") == 6


@pytest.mark.once
def test_a_long_table_is_cut_on_screen_and_whole_in_a_file():
    table = Table("Lines", ("Line",), tuple(Row((f"a.py:{n}",)) for n in range(30)))
    assert "and 20 more rows" in table_lines(table, Screen(80))[-1].plain
    assert table_lines(table, Screen(80, most_rows=None))[-1].plain.startswith("a.py:29")


@pytest.mark.once
def test_a_number_stays_with_its_unit():
    for width in range(20, 40):
        screen = Screen(width)
        lines = screen.wrapped(screen.text("the peak is 17.8 MiB, after 2.49 s and 3 steps"))
        assert not any(line.plain.startswith(("MiB", "s ")) for line in lines)
