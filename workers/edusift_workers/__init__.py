"""The Celery workers: one thin module a queue."""
