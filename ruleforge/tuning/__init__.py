"""What a person needs while editing rules: warnings, examples and scores."""
