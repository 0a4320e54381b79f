"""RIPPER: grow and prune rules for one class at a time, then revise them (Cohen, 1995)."""
