"""The Celery workers: one thin module a queue."""

import gc

# At the default, collecting takes a quarter of the time of the imports that follow.
gc.set_threshold(50_000)
