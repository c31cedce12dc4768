"""Opens the database, brings its schema up to date, and hands out transactions."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, exc, inspect, make_url

from edusift.errors import StoreError, UsageError
from edusift.settings import Settings
from edusift.store.dialects import open_engine, prepare_database, sole_writer

MIGRATIONS = Path(__file__).with_name("migrations")
VERSION_TABLE = "edusift_version"
_FILE_NAME = "edusift.db"


class Store:
    """The database. `wake` hears of the queues that a committed transaction gave work to."""

    def __init__(
        self, settings: Settings, wake: Callable[[Iterable[str]], None] | None = None
    ) -> None:
        self.url = _database_url(settings)
        self._engine = open_engine(self.url)
        self._wake = wake

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A connection that sees each commit as it lands."""
        with self._connect() as db:
            yield db.execution_options(isolation_level="AUTOCOMMIT")

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction. Writers take turns, so what it reads stays true; keep it short."""
        woken: set[str] = set()
        with self._connect() as db, sole_writer(db):
            db.info["woken"] = woken
            yield db
        if woken and self._wake:
            self._wake(woken)

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        try:
            with self._engine.connect() as db:
                yield db
        except exc.DBAPIError as error:
            outage = type(error) in (exc.OperationalError, exc.DatabaseError)
            if not (outage or error.connection_invalidated):
                raise
            place = self.url.set(query={})
            raise StoreError(f"Cannot use the database {place}: {error.orig}") from error

    def migrate(self) -> None:
        """Create or upgrade the tables. Alembic is slow to import, so look first."""
        known = sorted(path.name[:4] for path in MIGRATIONS.glob("versions/[0-9]*.py"))
        with self._connect() as db:
            prepare_database(db)
            found = None
            if inspect(db).has_table(VERSION_TABLE):
                found = db.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar()
        if found == known[-1]:
            return
        if found and found not in known:
            raise StoreError(f"A newer edusift made this database (schema {found}): upgrade.")

        from alembic.command import upgrade
        from alembic.config import Config

        with self.write() as db:
            config = Config(attributes={"connection": db})
            config.set_main_option("script_location", "edusift.store:migrations")
            upgrade(config, "head")

    def close(self) -> None:
        self._engine.dispose()


def open_existing(settings: Settings) -> Store:
    """The store, for a command that has no reason to make a new home."""
    if not (settings.database_url or (settings.home / _FILE_NAME).exists()):
        raise UsageError(
            f"There is no store in {settings.home}. Run `edusift crawl` or `edusift ingest` first."
        )
    store = Store(settings)
    store.migrate()
    return store


def _database_url(settings: Settings) -> URL:
    if settings.database_url:
        try:
            return make_url(settings.database_url)
        except (exc.ArgumentError, ValueError):
            raise UsageError("EDUSIFT_DATABASE_URL is not a database URL.") from None
    try:
        settings.home.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StoreError(f"Cannot make the home {settings.home}: {error.strerror}") from error
    return URL.create("sqlite", database=str(settings.home / _FILE_NAME))
