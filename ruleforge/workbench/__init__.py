"""The workbench: a session in plain Python, and a page that shows it."""
