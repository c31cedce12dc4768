"""The database: tables, migrations and jobs."""
