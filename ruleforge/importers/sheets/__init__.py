"""Decision tables in CSV and Excel files, as people write them and as `export` does."""
