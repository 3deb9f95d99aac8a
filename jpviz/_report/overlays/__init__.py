"""One module for each name that `color_by` takes, with its `overlay(graph)`."""
