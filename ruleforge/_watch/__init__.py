"""`watch`: follows a rule file, and keeps a decision log and a shadow beside it."""
