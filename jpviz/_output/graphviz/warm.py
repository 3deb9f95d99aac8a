"""Getting Graphviz ready while JAX traces, so that the picture does not wait for it to start."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from jpviz._output.graphviz.errors import RenderError
from jpviz._output.graphviz.fonts import SPECIMEN, fonts_are_known, has_fonts
from jpviz._output.graphviz.launch import STANDBY
from jpviz._output.graphviz.process import Graphviz, commands

_IDLE_SECONDS = 1.0
"""How long the process waits for `create_svg` or its like, once the picture is made."""
_PROBE_SECONDS = 10


@contextmanager
def warmed_up() -> Iterator[None]:
    """Start `dot` and look for fonts during the block. Rendering reports whatever fails here."""
    probe = None
    with suppress(RenderError, OSError):
        graphviz = Graphviz(commands("dot")[0], _PROBE_SECONDS, None)
        STANDBY.prepare(graphviz.launch("svg"), b"" if graphviz.is_bundled else SPECIMEN)
        if not fonts_are_known(graphviz):
            probe = threading.Thread(target=_look_for_fonts, args=(graphviz,), daemon=True)
            probe.start()
    try:
        yield
    except BaseException:
        STANDBY.end()
        raise
    finally:
        if probe:
            probe.join()
    STANDBY.end_after(_IDLE_SECONDS)


def _look_for_fonts(graphviz: Graphviz) -> None:
    with suppress(RenderError):
        has_fonts(graphviz)
