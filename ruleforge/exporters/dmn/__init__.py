"""Exports a ruleset as a model in DMN 1.3."""
