"""Imports DMN models, versions 1.1 to 1.5."""
