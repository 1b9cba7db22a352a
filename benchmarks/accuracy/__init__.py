"""Measurements of how right the answers are, on data that the user names."""
