"""The viewer: one self-contained page. Its source is in `viewer/`, built to `static/`."""

from jpviz._output.viewer.display import notebook_bundle, show
from jpviz._output.viewer.document import page

__all__ = ["notebook_bundle", "page", "show"]
