"""Keyphrase tags for articles."""
