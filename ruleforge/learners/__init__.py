"""Learners. Each works on the encoded data and gives a Model, which is then written as text."""
