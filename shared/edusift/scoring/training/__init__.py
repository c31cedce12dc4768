"""Training a scorer: a teacher scores text, the scores become classes, fastText learns them."""
