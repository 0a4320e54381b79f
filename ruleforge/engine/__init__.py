"""Runs a checked ruleset: on one record, with reasons, or on a table."""
