"""Tunes a decision that predicts a quantity."""
