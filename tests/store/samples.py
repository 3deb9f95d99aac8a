"""Files that releases of jpviz wrote, and ways to spoil a copy of one."""

import json
from pathlib import Path

import jpviz

VERSION_1 = Path(__file__).with_name("version1.json")
"""It uses every field of that version."""
FILES = {
    f"{path.parent.name}/{path.stem}": path for path in sorted(VERSION_1.parent.glob("files/*/*"))
}
"""One of each kind for each version, from `make_files.py`."""


def document(checksum=False, path=VERSION_1):
    parsed = json.loads(path.read_text())
    return parsed if checksum else {key: parsed[key] for key in parsed if key != "checksum"}


def loaded(folder, content):
    path = folder / "program.json"
    data = content if isinstance(content, str | bytes) else json.dumps(content)
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return jpviz.load(path)


def slots(node):
    """Every (container, key) below a JSON value."""
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from slots(node[key])


_WORDS = (
    "scan while cond call carry pass test each dot_general psum f32 0 0.1 b0.0 b9.9 g0 in0 out0"
)


def spoil(part, random):
    """Change one value, mostly to one that looks plausible."""
    container, key = random.choice(list(slots(part)))
    old = container[key]
    if random.random() < 0.15:
        del container[key]
    elif type(old) in (int, float):
        odd = (
            [{"float": "nan"}, {"float": "inf"}, 1e308] if type(old) is float else [2**40, 10**400]
        )
        container[key] = random.choice([old + 1, old - 1, 0, 1, -1, None, *odd])
    elif isinstance(old, list):
        container[key] = random.choice([old[1:], old + old[:1], old[::-1], []])
    elif isinstance(old, str):
        container[key] = random.choice([*_WORDS.split(), "", 3])
    else:
        container[key] = random.choice([0, None, True, "x", {}])
