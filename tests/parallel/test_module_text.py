"""Forms of XLA's text that a CPU does not produce on every version."""

import pytest

from jpviz._analysis.hlo import compiled_facts
from jpviz._analysis.hlo.replica_groups import axes_along, groups_of
from jpviz._analysis.hlo.text import parse
from tests.parallel.helpers import graph_of, unplaced

pytestmark = pytest.mark.once

MESH = (("data", 2), ("model", 4))
ROWS, COLUMNS = [[0, 1, 2, 3], [4, 5, 6, 7]], [[0, 4], [1, 5], [2, 6], [3, 7]]


@pytest.mark.parametrize(
    ("text", "groups", "axes"),
    [
        ("{}", [list(range(8))], ("data", "model")),
        ("{{0,4},{1,5},{2,6},{3,7}}", COLUMNS, ("data",)),
        ("[2,4]<=[8]", ROWS, ("model",)),
        ("[4,2]<=[2,4]T(1,0)", COLUMNS, ("data",)),
        ("mesh['a'=2,'b'=4] {'a'}", COLUMNS, ("data",)),
        ("mesh['a'=1,'b'=4,'c'=2], device_ids=([2,4]T(1,0)) {'b'}", ROWS, ("model",)),
        ("mesh['a'=4,'b'=2], device_ids=(0,4,1,5,2,6,3,7) {'b'}", COLUMNS, ("data",)),
        ("mesh['a'=8] {'a':(1)2}", COLUMNS, ("data",)),
        ("mesh['a'=2,'b'=4] {'b':(2)2}", [[0, 1], [2, 3], [4, 5], [6, 7]], ("model",)),
    ],
)
def test_replica_groups(text, groups, axes):
    module = parse(
        f"HloModule m\nENTRY %e () -> f32[] {{\n  %a = f32[] x(), replica_groups={text}\n}}"
    )
    found = groups_of(next(module.instructions()).attributes, 8)
    assert [list(group) for group in found] == groups
    assert axes_along(found, [MESH], 8) == axes


def test_asynchronous_and_unreadable_collectives_are_not_dropped():
    text = """HloModule m, num_partitions=8
ENTRY %main (p: bf16[4,8]) -> bf16[16,8] {
  %p = bf16[4,8]{1,0} parameter(0)
  %s = (bf16[4,8], bf16[16,8]) all-gather-start(%p), replica_groups=[2,4]<=[8], dimensions={0}
  %d = bf16[16,8]{1,0} all-gather-done(%s)
  %r = bf16[8,8]{1,0} reduce-scatter(%d), replica_groups=[4,2]<=[2,4]T(1,0), dimensions={0}
  ROOT %a = bf16[8,8]{1,0} all-reduce(%r), replica_groups=some_new_form
}"""
    found = compiled_facts(graph_of(lambda x: x, unplaced(1)), parse(text), "gpu", [MESH]).transfers
    assert [(t.kind, t.axes, t.array.text, t.sent_bytes) for t in found] == [
        ("all-gather", ("model",), "bf16[16,8]", 64 * 3),
        ("reduce-scatter", ("data",), "bf16[8,8]", 256 / 2),
        ("all-reduce", (), "bf16[8,8]", None),
    ]


TEXT = r"""HloModule jit_f, is_scheduled=true, entry_computation_layout={(f32[4]{0})->f32[4]{0}}, num_partitions=8

FileNames
1 "a {b}.py"

%add.1 (a: f32[], b: f32[]) -> f32[] {
  %a = f32[] parameter(0)
  ROOT %sum = f32[] add(f32[] %a, f32[] %a)
}

%test (a: f32[]) -> pred[] {
  ROOT %a = pred[] constant(true)
}

ENTRY %main.2 (x: f32[4]) -> f32[4] {
  %c = f32[2]{0} constant({1, 2})
  %ar-start.1 = (f32[4]{0:T(8,128)S(1)}, /*index=1*/(s32[], u8[])) all-reduce-start(%unread, %c), channel_id=1, replica_groups=[2,4]<=[4,2]T(1,0), to_apply=%add.1, control-predecessors={%c, %test}, metadata={op_name="f/a \"), b=%c;g" source_line=3}
  %pick = f32[] conditional(%c), branch_computations={%test, %add.1}, backend_config={"a":[1,2]}
  ROOT %loop = f32[] while(%c), body=%add.1, condition=%test, replica_groups=mesh['a'=2,'b'=4], device_ids=(1,0) {'b'}
}
"""  # noqa: E501


def test_parsing():
    module = parse(TEXT)
    combiner, test, entry = module.computations
    assert (module.name, module.entry, module.devices) == ("jit_f", entry, 8)
    first, add, _, constant, start, pick, loop = module.instructions()
    assert (add.operands, first.users, combiner.root) == ([first, first], [add], add)
    assert (constant.operands, constant.attributes) == ([], {})
    assert [array.text for array in start.arrays] == ["f32[4]", "i32[]", "u8[]"]
    assert (start.opcode, start.operands) == ("all-reduce-start", [constant])
    assert start.attributes["replica_groups"] == "[2,4]<=[4,2]T(1,0)"
    assert start.attributes["control-predecessors"] == "{%c, %test}"
    assert start.op_name == r"f/a \"), b=%c"
    assert (start.called, pick.called) == ([combiner], [test, combiner])
    assert loop.called == [test, combiner]
