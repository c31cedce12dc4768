"""Fetching, politeness, the frontier, and the value of links and domains."""
