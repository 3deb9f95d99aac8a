"""The text of --help: for each command, its usage, description and closing words."""

import textwrap

from jpviz._report.registry import KINDS

_DRAW = """\
See what JAX made of your code. With no -o, print an outline.

PROGRAM is one of
  model.py:loss              a function in a file
  package.module:loss        a function in a module
  'model.py:build(layers=2)' an expression: it gives a function or (function, args)
  loss.json                  a program that was saved

each ARGUMENT is one of
  'f32[32,784]' 'bf16[]'     a shape; also i32, u8, bool, float32, key and so on
  x.npy weights.npz          an array, or a dict of arrays
  0.1 True 'init(0)'         an expression, among the names of PROGRAM's module
  "{'w': f32[784,10]}"       a pytree of shapes
  training=True              any of these, by keyword"""

_EXAMPLES = """\
examples:
  jpviz model.py:loss 'f32[32,784]' 'i32[32]' -o loss.svg
  jpviz model.py:loss --args example_batch --color-by flops
  jpviz model.py:loss x.npy labels.npy --run -o loss.html
  jpviz loss.json --expand Block_3 --show

other commands, each with its own --help:
  jpviz check    fail if the program has a probable mistake
  jpviz diff     what changed between two programs
  jpviz table    parameters, FLOPs and bytes by module, function or line
  jpviz watch    run a script, and say why JAX recompiled
  jpviz timing   plot, list and merge timing CSVs"""

_CHECK = """\
List probable mistakes, each with its line and a remedy. The exit status is 0 if
there is none, 1 if there is any, and 2 if the check itself failed.

PROGRAM and ARGUMENT are as in jpviz --help."""

_KINDS = textwrap.fill(
    f"kinds: {', '.join(KINDS)}. Those that depend on values need --run; resharding needs "
    "--compiled, and too_big --device.",
    width=80,
)

_TABLE = """\
Print the parameters, FLOPs and bytes of each module, function, line or primitive.

PROGRAM and ARGUMENT are as in jpviz --help."""

_TABLE_EXAMPLES = """\
examples:
  jpviz table model.py:loss --args example_batch
  jpviz table model.py:loss --args example_batch --profile --by line -o lines.csv"""

_WATCH = """\
Run a script as python does, then list what JAX traced and compiled, and why it
compiled anything again. The list goes to standard error, even if the script fails;
its output and exit status are its own. Options go before SCRIPT."""

_WATCH_EXAMPLES = """\
examples:
  jpviz watch train.py config.yaml
  jpviz watch -o compiles.html -m project.train"""

_DIFF = """\
Show what was added, removed and changed between two programs.

BEFORE and AFTER are each a PROGRAM as in jpviz --help. They share their arguments,
unless the word vs gives each its own; AFTER can then be left out, if it is BEFORE."""

_DIFF_EXAMPLES = """\
examples:
  jpviz diff before.json after.json
  jpviz diff old.py:loss new.py:loss 'f32[32,784]' -o change.svg
  jpviz diff model.py:f 'f32[32]' vs 'f32[33]'   # why did it recompile?"""

PAGES = {
    "": ("jpviz PROGRAM [ARGUMENT ...] [options]", _DRAW, _EXAMPLES),
    "check": ("jpviz check PROGRAM [ARGUMENT ...] [options]", _CHECK, _KINDS),
    "table": ("jpviz table PROGRAM [ARGUMENT ...] [options]", _TABLE, _TABLE_EXAMPLES),
    "watch": ("jpviz watch [options] SCRIPT [ARGUMENT ...]", _WATCH, _WATCH_EXAMPLES),
    "diff": (
        "jpviz diff BEFORE AFTER [ARGUMENT ...] [options]\n"
        "       jpviz diff BEFORE [ARGUMENT ...] vs [AFTER] [ARGUMENT ...] [options]",
        _DIFF,
        _DIFF_EXAMPLES,
    ),
}
