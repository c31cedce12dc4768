"""Alembic's entry point. `Store.migrate` supplies the connection, inside its transaction."""

from alembic import context

from edusift.store.database import VERSION_TABLE
from edusift.store.tables import metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    version_table=VERSION_TABLE,
    render_as_batch=True,
)
context.run_migrations()
