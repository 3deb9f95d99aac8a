"""Outputs: each writes what the view decided, and escapes text for its own format."""
