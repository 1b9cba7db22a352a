"""Classifying: the category of a title, and the subjects of a longer text."""
