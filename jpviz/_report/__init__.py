"""Numbers into words: overlays, tables and findings."""
