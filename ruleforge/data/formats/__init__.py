"""A module for each format. They give cells as they were typed, and `cells.py` reads them."""
