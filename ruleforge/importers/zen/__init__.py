"""Imports the JSON decision graphs of the ZEN engine, by running them symbolically."""
