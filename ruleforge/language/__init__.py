"""The rule language: its syntax tree, parser, checks and printer."""
