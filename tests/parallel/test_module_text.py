"""Forms of XLA's text that a CPU does not produce on every version."""

import pytest

from jpviz._jax.hlo import parse
from jpviz._jax.sharding.groups import axes_along, groups_of
from jpviz._jax.sharding.transfers import added_transfers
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
    found = added_transfers(graph_of(lambda x: x, unplaced(1)), parse(text), [MESH])
    assert [(t.kind, t.axes, t.array.text, t.sent) for t in found] == [
        ("all-gather", ("model",), "bf16[16,8]", 64 * 3),
        ("reduce-scatter", ("data",), "bf16[8,8]", 256 / 2),
        ("all-reduce", (), "bf16[8,8]", None),
    ]
