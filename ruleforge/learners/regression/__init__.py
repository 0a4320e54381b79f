"""Regression rules: a base, and rules that each add an amount or a slope."""
