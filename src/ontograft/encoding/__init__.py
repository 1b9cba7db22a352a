"""Texts to vectors, without torch."""
