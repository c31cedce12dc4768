"""The work behind the queues: ingest, score, tag and export stored documents."""
