"""Rules that are being edited: their faults, their data and their scores, for any editor."""
