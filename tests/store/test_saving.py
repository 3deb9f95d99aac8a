"""`Program.save`: what each file holds, and what it must not."""

import base64
import gzip
import re
import sysconfig
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import pytest
from hypothesis import given, settings

import jpviz
from jpviz._ir.store import dumps
from tests.programs import constructs, models
from tests.random_programs import programs
from tests.store.samples import VERSION_1, loaded

TEXT_FORMATS = ["html", "json", "svg", "dot", "mmd", "txt"]


def traced(build):
    function, args = build()
    return jpviz.trace(function)(*args)


@pytest.mark.parametrize("name", constructs.CASES)
def test_every_construct_comes_back_equal(tmp_path, name):
    program = traced(constructs.CASES[name])
    program.save(tmp_path / "saved.json")
    again = jpviz.load(tmp_path / "saved.json")
    assert again == program
    assert again.draw().to_string() == program.draw().to_string()
    assert not holds_a_path(dumps(program._graph))


@pytest.mark.once
def test_a_library_comes_back_equal_in_few_bytes(tmp_path):
    program = traced(models.diffrax_solve)
    text = dumps(program._graph)
    assert loaded(tmp_path, text) == program
    assert len(text) < 250 * sum(len(body.ops) for body in program._graph.bodies)
    assert not holds_a_path(text)


@pytest.mark.once
@settings(max_examples=15)
@given(programs())
def test_random_programs_come_back_equal(tmp_path_factory, case):
    program = traced(lambda: case)
    assert loaded(tmp_path_factory.getbasetemp(), dumps(program._graph)) == program


@pytest.mark.parametrize(
    ("case", "measure", "name"),
    [
        ("nan_only_in_the_gradient", jpviz.run, "values"),
        ("nested_jit", jpviz.profile, "time"),
        ("compiler_inserted_all_reduce", partial(jpviz.trace, compiled=True), "communication"),
    ],
    ids=["run", "profile", "compiled"],
)
def test_what_was_measured_comes_back_and_so_does_a_diff_of_it(tmp_path, case, measure, name):
    function, args = constructs.CASES[case]()
    program = jpviz.diff(jpviz.load(VERSION_1), measure(function)(*args))
    again = loaded(tmp_path, dumps(program._graph))
    assert again == program and str(again) == str(program)
    assert [overlay.name for overlay in again._facts.answers][-2:] == [name, "diff"]
    assert not holds_a_path(dumps(program._graph))


def holds_a_path(text):
    folders = [Path(__file__).parents[2], *map(sysconfig.get_path, ("purelib", "stdlib"))]
    return any(str(folder) in text for folder in folders)


def saved_text(program, path, **options):
    """With whatever a page packs unpacked, since a search of it would find nothing."""
    program.save(path, **options)
    text = path.read_text()
    packed = re.findall(r"H4sI[\w+/]+=*", text)
    return text + "".join(gzip.decompress(base64.b64decode(p)).decode("latin-1") for p in packed)


def confidential(x, folder, library):
    y = library.sin(x)  # a trade secret
    jax.debug.breakpoint(num_frames=1)  # a trade secret
    return jnp.log(y - 2)  # a trade secret


@pytest.fixture(scope="module")
def secretive():
    return jpviz.run(confidential)(jnp.ones(2), Path(__file__), jnp)


@pytest.mark.once
@pytest.mark.parametrize("suffix", TEXT_FORMATS)
def test_source_can_be_left_out_and_paths_always_are(tmp_path, secretive, suffix):
    path = tmp_path / f"saved.{suffix}"
    whole = saved_text(secretive, path)
    assert ("trade secret" in whole) == (suffix != "mmd")
    assert not holds_a_path(whole)
    bare = saved_text(secretive, path, source=False)
    assert "trade secret" not in bare and "log(y - 2)" not in bare
    assert "confidential" in bare and "nan" in bare.lower()


PRIVATE = "/home/someone/private"


def printing(x):
    jax.debug.print("read " + PRIVATE + "/data.npy: {}", x)
    with jax.named_scope(PRIVATE):
        return jnp.sin(x) + 1


def failing(x):
    doubled = x * 2  # a trade secret
    raise OSError(f"no {PRIVATE}/data.npy for {doubled.shape}")  # a trade secret


def mismatched(x):
    return jnp.log(x - 3) @ jnp.ones((2, 2))  # a trade secret


def with_flag(flag):
    return jpviz.trace(lambda x, flag: x * 2)(1.0, flag)


def with_key(*keys):
    return jpviz.trace(lambda files: files)(dict.fromkeys(keys, 1.0))


def earlier(x):
    return jnp.log(x - 3), jnp.square(x)  # a trade secret


@pytest.mark.once
@pytest.mark.parametrize(
    "make",
    [
        lambda: with_flag(f"--data={PRIVATE}/data.npy"),
        lambda: with_key(r"C:\Users\someone\private\data.npy"),
        lambda: with_key(f"file://{PRIVATE} files/data.npy"),
        lambda: with_key("/home/someone"),
        lambda: with_key(f"{PRIVATE}/a/data.npy", f"{PRIVATE}/b/data.npy"),
        lambda: jpviz.trace(printing)(1.0),
        lambda: jpviz.trace(failing, errors="show")(1.0),
        lambda: jpviz.trace(mismatched, errors="show")(jnp.ones(3)),
        lambda: jpviz.diff(jpviz.run(earlier)(4.0), jpviz.run(earlier)(1.0)),
        lambda: jpviz.diff(with_key(f"{PRIVATE}/a.npy"), with_key(f"{PRIVATE}/b.npy")),
        lambda: jpviz.diff(jpviz.trace(earlier)(1.0), jpviz.trace(printing)(1.0)),
    ],
    ids=[
        "static",
        "windows",
        "url",
        "home",
        "keys",
        "print",
        "error",
        "shapes",
        "runs",
        "diff",
        "edit",
    ],
)
def test_without_source_no_record_keeps_a_path_or_a_line(tmp_path, make):
    program = make()
    for suffix in ("json", "html", "txt"):
        bare = saved_text(program, tmp_path / f"bare.{suffix}", source=False)
        assert not re.search(r"someone|secret|log\(x - 3|jnp.square\(|doubled = x", bare)
    names = [leaf.name for leaf in jpviz.load(tmp_path / "bare.json")._graph.inputs]
    assert len(set(names)) == len(names)


@pytest.mark.once
def test_without_source_the_answers_and_the_program_stay(tmp_path, secretive):
    secretive.save(tmp_path / "bare.json", source=False)
    bare = jpviz.load(tmp_path / "bare.json")
    assert [f.source for f in bare.findings] == [f.source for f in secretive.findings]
    assert bare._facts.answer.summary == secretive._facts.answer.summary
    assert bare._graph.bodies == secretive._graph.bodies
    assert secretive._graph.sources and not bare._graph.sources


@pytest.mark.once
def test_the_suffix_picks_the_format_and_options_apply(tmp_path):
    program = jpviz.load(VERSION_1)
    for name, start in {"a.PNG": b"\x89PNG", "a.pdf": b"%PDF", "a.mmd": b"flowchart"}.items():
        program.save(str(tmp_path / name))
        assert (tmp_path / name).read_bytes().startswith(start)
    program.save(tmp_path / "a.dot", show_avals=False)
    text = (tmp_path / "a.dot").read_text()
    assert text == program.draw(show_avals=False).to_string() != program.draw().to_string()


@pytest.mark.once
def test_a_failure_leaves_what_was_there(tmp_path):
    program, path = jpviz.load(VERSION_1), tmp_path / "kept.txt"
    path.write_text("before")
    with pytest.raises(ValueError, match="matches nothing"):
        program.save(path, expand="nothing")
    with pytest.raises(ValueError, match=r"format of .*a\.jpeg: end its name with one of \.html"):
        program.save(tmp_path / "a.jpeg")
    with pytest.raises(FileNotFoundError, match="its folder does not exist"):
        program.save(tmp_path / "none" / "a.txt")
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "before"
