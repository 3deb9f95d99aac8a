"""Wording that the `values` overlay and the findings of a run share."""
