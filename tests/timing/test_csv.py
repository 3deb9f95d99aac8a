import csv
import dataclasses
import io
import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jpviz.timing import Row, concatenate_csvs, read_csv
from jpviz.timing._write import append_row
from tests.timing.tables import DATA, line

pytestmark = pytest.mark.once

FFT = Row(
    *("fft", "float32", 64, 64, 64, 1, 1, "NCCL", 1),
    *(512.25, 79.5, 81.0, 80.0, 0.6124, 79.5, 4096, 1048576, 2097152, 4194304),
)
ONE_RUN = (1234.5, 1234.5, 1234.5, 0.0, 1234.5)
OURS = [
    FFT,
    Row('=solve(a, "b")', "bfloat16", 128, 64, 32, 2, 4, "MPI", 2, None, *ONE_RUN),
    Row("résumé", "float64", 8, 8, 8, 1, 1, "NCCL", 1, 31.0625, *[None] * 5, 0, 4096, 4096, 0),
]
THEIRS = [FFT, Row("halo(1,2)", "float64", 128, 64, 32, 2, 4, "MPI4JAX", 2, 0.0, *ONE_RUN)]
HEADER, *CELLS = csv.reader(io.StringIO((DATA / "jpviz-1.0-concat.csv").read_text("utf-8")))


def sheet(rows, delimiter=",", number=lambda cell: cell, **options):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, **options).writerows(
        [number(cell) if re.fullmatch(r"[\d.]+", cell) else cell for cell in row] for row in rows
    )
    return text.getvalue()


def comma(cell):
    return cell.replace(".", ",")


def grouped(cell):
    return f"{float(cell):,.{4 if '.' in cell else 0}f}"


def german(cell):
    return grouped(cell).translate(str.maketrans(",.", ".,"))


SAVED = {
    "bom and crlf": sheet(CELLS).encode("utf-8-sig"),
    "european": sheet([HEADER, *CELLS], ";", comma).encode("utf-8-sig"),
    "european, no header": sheet(CELLS, ";", comma).encode("cp1252"),
    "semicolons and points": sheet(CELLS, ";").encode(),
    "quoted decimal commas": sheet(CELLS, ",", comma, quoting=csv.QUOTE_ALL).encode(),
    "thousands": sheet(CELLS, ",", grouped).encode(),
    "german thousands": sheet(CELLS, ";", german).encode(),
    "french thousands": sheet(CELLS, ";", lambda c: german(c).replace(".", "\u202f")).encode(),
    "exponents": sheet(CELLS, ",", lambda cell: f"{float(cell):.8E}").encode(),
    "unicode text": sheet([HEADER, *CELLS], "\t").encode("utf-16"),
    "big-endian unicode text": ("\ufeff" + sheet(CELLS, "\t")).encode("utf-16-be"),
    "blank rows": sheet([[], CELLS[0], [""] * 19, *CELLS[1:], [], [" "]], ";").encode(),
    "title": ("sep=;\n" + sheet([["Runs on A100"], [], HEADER, *CELLS], ";")).encode(),
    "no final newline": sheet(CELLS).rstrip().encode(),
    "reordered": sheet([row[::-1] for row in [HEADER, *CELLS]]).encode(),
    "retitled": sheet(
        [[n.replace("_time", " Time (ms)").title() for n in HEADER], *CELLS]
    ).encode(),
    "index column": sheet([["", *HEADER], *[["7", *row] for row in CELLS]]).encode(),
    "joined with cat": sheet([CELLS[0], HEADER, CELLS[1], HEADER, CELLS[2]]).encode(),
}


@pytest.mark.parametrize("name", ["jpviz-1.0.csv", "jpviz-1.0-concat.csv"])
def test_files_of_release_1_0_still_open(name):
    assert read_csv(DATA / name) == OURS


def test_rows_are_written_as_in_release_1_0(tmp_path):
    for row in OURS:
        append_row(tmp_path / "new.csv", row)
    assert (tmp_path / "new.csv").read_bytes() == (DATA / "jpviz-1.0.csv").read_bytes()


@pytest.mark.parametrize("form", ["", "-flops", "-concat"])
def test_reads_jax_hpc_profilers_forms(form):
    assert read_csv(DATA / f"hpc-profiler{form}.csv") == THEIRS


@pytest.mark.parametrize("form", SAVED)
def test_a_spreadsheets_copy_reads_the_same_and_takes_more_rows(form, tmp_path):
    path = tmp_path / "saved.csv"
    path.write_bytes(SAVED[form])
    assert read_csv(path) == OURS
    append_row(path, OURS[1])
    assert read_csv(path) == [*OURS, OURS[1]]


GOOD = line(64, 1, 1, 80)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GOOD + "\n" + GOOD[:30], "line 3: expected 19 columns .* found 9"),
        (GOOD[:30] + "\n" + GOOD, "line 1: expected 19 columns"),
        (GOOD + GOOD.replace("900.0", "#DIV/0!"), "line 2: jit_time '#DIV/0!' is not a number"),
        (GOOD.replace("900.0", "-3.0"), "line 1: jit_time '-3.0' is negative"),
        (GOOD.replace("900.0", "1e999"), "line 1: jit_time '1e999' is too large"),
        (line(64, 0, 1, 80), "line 1: px '0' is not a whole number of at least 1"),
        (line(6.5, 1, 1, 80), "line 1: x '6.5' is not a whole number"),
        (GOOD.replace(".", ","), "line 1: expected 19 columns"),
        (GOOD + GOOD.replace("900.0", '"900,5"'), "line 2: .* does not fit this file's decimal"),
        ("f;f32;8;8;8;1;1;MPI;1;1.234;1;1;1;0;1;0;0;0;0", "line 1: .* or a thousands separator"),
        (GOOD + GOOD.replace("fft,float32", "Total,"), "line 2: precision is empty"),
        (sheet([HEADER]).replace("mean_time", "mean_time (s)"), "line 1: .* lacks mean_time"),
        (GOOD + '# note,"to self\n' + GOOD, "line 2: a quotation mark is not closed"),
        ("name,age\nAda,36\n", "line 1: not a timing CSV"),
        ("PK\x03\x04", "line 1: this is a workbook"),
        (GOOD + "\0\0\0", "line 2: this is not text"),
    ],
)
def test_a_bad_file_is_named_with_its_line_and_cause(text, message, tmp_path):
    (tmp_path / "bad.csv").write_text(text)
    with pytest.raises(ValueError, match=r"bad\.csv, " + message):
        read_csv(tmp_path / "bad.csv")


@settings(max_examples=150)
@given(st.text("=+-@'\",;|# a1.", min_size=1, max_size=8).filter(lambda t: t == t.strip()))
def test_any_label_comes_back_and_is_never_a_formula(tmp_path_factory, label):
    path = tmp_path_factory.getbasetemp() / "label.csv"
    path.unlink(missing_ok=True)
    row = dataclasses.replace(FFT, function=label, backend=label)
    append_row(path, row)
    assert read_csv(path) == [row]
    [cells] = csv.reader(path.read_text().splitlines())
    assert len(cells) == 19
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)


def test_a_row_cut_short_by_a_killed_job_does_not_swallow_the_next(tmp_path):
    path = tmp_path / "cut.csv"
    path.write_text(GOOD + GOOD[:30])
    append_row(path, FFT)
    assert path.read_text().splitlines()[2].split(",") == CELLS[0]


def test_jobs_that_report_at_once_lose_no_row_and_never_import_jax(tmp_path):
    job = """
import sys
from jpviz.timing import Timer, read_csv
timer = Timer(jax_fn=False)
print("ready", flush=True)
sys.stdin.read()
for x in range(1, 26):
    timer.chrono_fun(sum, [1, 2])
    timer.report(sys.argv[1], sys.argv[2], x)
assert "jax" not in sys.modules and "matplotlib" not in sys.modules
"""
    path, pipes = tmp_path / "all.csv", {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    jobs = [subprocess.Popen([sys.executable, "-c", job, path, name], **pipes) for name in "abcd"]
    for process in jobs:
        with process.stdout:
            process.stdout.readline()
    for process in jobs:
        process.stdin.close()
    assert [process.wait(120) for process in jobs] == [0] * 4
    found = sorted((row.function, row.x) for row in read_csv(path))
    assert found == [(name, x) for name in "abcd" for x in range(1, 26)]


def write_tree(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def means(path):
    return {row.devices: row.mean_time for row in read_csv(path)}


def test_concat_merges_by_group_and_name_and_keeps_the_last_row(tmp_path):
    files = {
        "a100/job9/fft.csv": line(64, 1, 1, 90) + line(64, 2, 1, 50),
        "a100/job10/deep/fft.csv": line(64, 1, 1, 80.123456),
        "v100/fft.csv": line(64, 1, 1, 200),
        "out/a100/fft.csv": line(64, 1, 1, 99) + line(64, 8, 1, 20),
    }
    write_tree(tmp_path, files)
    for _ in range(2):
        a100, v100 = concatenate_csvs(tmp_path, tmp_path / "out")
        assert a100 == tmp_path / "out/a100/fft.csv"
        assert (means(a100), means(v100)) == ({1: 80.123456, 2: 50, 8: 20}, {1: 200})
    assert a100.read_text().startswith(",".join(HEADER))


def test_concat_writes_nothing_if_a_file_is_bad(tmp_path):
    write_tree(tmp_path / "in", {"a/fft.csv": GOOD, "b/fft.csv": GOOD + "oops,1\n"})
    with pytest.raises(ValueError, match=r"fft\.csv, line 2"):
        concatenate_csvs(tmp_path / "in", tmp_path / "out")
    assert not (tmp_path / "out").exists()
