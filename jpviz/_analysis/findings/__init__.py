"""Searches for probable mistakes. Every picture runs them, so each leaves early when it can."""
