"""Judging whether a picture still fits its page, as more of it is opened."""

from collections.abc import Callable

from jpviz._view.compose import legibility_of
from jpviz._view.sight import Sight
from jpviz._view.view import View

SURELY_LEGIBLE = 9
"""A picture with no more nodes than this is not worth measuring."""
RICH = 16
"""A picture of this many nodes does not give up its shape to show more."""
_PLAIN, _BRIM = 12, 1.06
"""To show more, a picture of fewer nodes may use the margin that is kept for errors of estimate."""


class Page:
    def __init__(self, view_of: Callable[[Sight], View], nodes: int, trusted: int) -> None:
        """It starts with `nodes`. An important step to at most `trusted` is not measured."""
        self._view_of, self._trusted = view_of, trusted
        self._accepted = nodes
        self._is_u_net = False
        self.measured: View | None = None
        """The last view that was measured and found good, which is often the final one."""

    def takes(self, sight: Sight, nodes: int, is_important: bool) -> bool:
        """An important step may fill the page; any other must leave it to be seen at a glance."""
        if self._is_u_net:  # Its levels stay whole, so that it keeps its shape.
            return False
        if nodes > (self._trusted if is_important else SURELY_LEGIBLE):
            view = self._view_of(sight)
            legibility = legibility_of(view)
            fits = legibility.fits_page if is_important else legibility.fits_glance
            if not fits and is_important and self._accepted < _PLAIN:
                view = view._replace(pages=tuple((w * _BRIM, h * _BRIM) for w, h in view.pages))
                legibility = legibility_of(view)
                fits = legibility.fits_page
            if not fits or (legibility.is_tall and self._accepted >= RICH):
                return False
            self.measured, self._is_u_net = view, legibility.is_u_net
        self._accepted = nodes
        return True

    def holds(self, sight: Sight) -> bool:
        """Whether the trust was deserved."""
        if self.measured is None or self.measured.sight != sight:
            self.measured = self._view_of(sight)
            return legibility_of(self.measured).fits_page
        return True
