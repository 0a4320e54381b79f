"""Searches among whole lists of rules for the one with the least errors plus size."""
