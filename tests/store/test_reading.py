"""Files as they arrive: re-saved, cut short, foreign or damaged."""

import gzip
import json
import os
import random

import pytest

import jpviz
from tests.store.samples import FILES, VERSION_1, document, loaded, spoil

pytestmark = pytest.mark.once

SEEDS = int(os.environ.get("JPVIZ_MUTATIONS", 28))
RECORDS = ("overlays", "call", "compiled", "run", "profile", "comparison", "device")
TEXT = VERSION_1.read_text()
INDENTED = json.dumps(document(checksum=True), indent=2, ensure_ascii=False)


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode("utf-8-sig"),
        INDENTED.encode("utf-16"),
        INDENTED.replace("\n", "\r\n"),
        json.dumps(document(checksum=True), sort_keys=True),
        TEXT.replace('["0",1.0]', '["0",1]'),
        f"\n{TEXT}\n\n",
        document(checksum=False),
    ],
    ids=["bom", "utf-16", "crlf", "sorted", "whole floats", "blank lines", "no checksum"],
)
def test_a_resaved_file_opens(tmp_path, content):
    assert content != TEXT
    assert loaded(tmp_path, content) == jpviz.load(VERSION_1)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("<!doctype html>", "is not a program that jpviz saved as .json: it is not JSON"),
        (b"\x89PNG\r\n\x1a\n", "is not a program that jpviz saved"),
        ("[1, 2]", 'it has no "format": "jpviz"'),
        ({"nodes": []}, 'it has no "format": "jpviz"'),
        (gzip.compress(b"{}"), "is compressed"),
        ("version https://git-lfs.github.com/spec/v1", "Git LFS pointer"),
        ("[" * 200_000, "too deep a nesting"),
        (TEXT + TEXT, "is not valid JSON at line 2, column 1"),
        (TEXT.replace('"types":', '"types"'), "is not valid JSON at line 1"),
        ({"format": "jpviz", "version": 3}, "version 3, from a newer jpviz.*Upgrade jpviz"),
        ({"format": "jpviz", "version": "1"}, "version should be a positive whole number"),
        ({"format": "jpviz", "version": 1}, "is damaged: types is missing"),
        (TEXT.replace('"dot_general"', '"slice"'), 'has changed since.*delete its "checksum"'),
        (TEXT.replace('"statics"', '"static"'), "program has an unknown field 'static'"),
        (TEXT.replace('"itemsize":4', '"itemsize":"4"'), r"types\[\d\].itemsize should be a whole"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_the_message_names_the_file_and_the_cause(tmp_path, content, cause):
    with pytest.raises(ValueError, match=rf"program\.json .*{cause}"):
        loaded(tmp_path, content)


def test_a_file_cut_anywhere_is_called_truncated(tmp_path):
    for length in [*range(1, 60), *range(60, len(TEXT) - 1, 101)]:
        with pytest.raises(ValueError, match=f"is truncated: it ends after {length:,} bytes"):
            loaded(tmp_path, TEXT[:length])


def test_a_missing_file(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"cannot read .*none\.json: No such file"):
        jpviz.load(tmp_path / "none.json")


def scan_of(program):
    return next(op for op in program["bodies"][-1]["ops"] if op[0] == "scan")


@pytest.mark.parametrize(
    ("container", "key", "value", "fault"),
    [
        (lambda p: scan_of(p)[8][0], "body", lambda p: len(p["bodies"]) - 1, "calls a body"),
        (lambda p: p["frames"], 0, lambda p: ["a.py", 1, "f", 0], r"frames\[0\] has a caller"),
        (lambda p: scan_of(p)[1], 0, lambda p: scan_of(p)[2][0], "nothing before it defines"),
        (lambda p: p["bodies"][-1], "size", lambda p: 1, "has a size"),
        (lambda p: p["bodies"][-1]["groups"][0], 3, lambda p: 99, "outside its parent"),
        (lambda p: p["overlays"][0], "reveal", lambda p: ["0.0.0"], "names the place '0.0.0'"),
    ],
    ids=["calls itself", "own caller", "data cycle", "size", "group", "place"],
)
def test_what_would_hang_or_crash_a_view_is_refused(tmp_path, container, key, value, fault):
    damaged = document()
    container(damaged["program"])[key] = value(damaged["program"])
    with pytest.raises(ValueError, match=f"is damaged: program.*{fault}"):
        loaded(tmp_path, damaged)


def test_any_change_to_the_content_is_noticed(tmp_path):
    for seed in range(60):
        damaged, draw = document(checksum=True), random.Random(seed)
        spoil(damaged[draw.choice(["types", "params", "program"])], draw)
        if damaged != document(checksum=True):
            with pytest.raises(ValueError, match="is damaged"):
                loaded(tmp_path, damaged)


def test_an_edited_file_is_refused_or_can_be_drawn_printed_and_saved(tmp_path):
    opened, paths = 0, [VERSION_1, *FILES.values()]
    for seed in range(SEEDS):
        edited, draw = document(path=paths[seed % len(paths)]), random.Random(seed)
        parts = [edited["types"], edited["params"], edited["program"], edited["program"]]
        records = [edited["program"][key] for key in RECORDS if edited["program"].get(key)]
        spoil(draw.choice(parts + records * 3), draw)
        try:
            program = loaded(tmp_path, edited)
        except ValueError as error:
            assert "is damaged" in str(error)
            continue
        opened += 1
        assert str(program) and str(program.table(by="line")) and program.totals
        assert program.draw(False, max_nodes=None).to_string()
        for suffix in ("mmd", "json"):
            program.save(tmp_path / f"again.{suffix}", source=False)
        assert repr(jpviz.load(tmp_path / "again.json"))
    assert 0.1 * SEEDS < opened < 0.9 * SEEDS
