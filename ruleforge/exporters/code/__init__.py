"""Writes a ruleset as a module of Python or JavaScript that needs nothing else, and its types."""
