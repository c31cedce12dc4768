"""Typed settings, from flags, then `EDUSIFT_*` variables, then `edusift.toml`."""

import tomllib
from enum import StrEnum
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)

from edusift.errors import UsageError

SETTINGS_FILE = "edusift.toml"


def _listed(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _network(value: str) -> str:
    return str(ip_network(value, strict=False))


def _site_name(value: str) -> str:
    """Accept a domain however it is written: `*.Example.org`, or as a URL."""
    from edusift.documents.urls import host_of, normalise_url

    name = value.strip().removeprefix("*").removeprefix(".")
    url = normalise_url(name if "://" in name else f"http://{name}")
    if url is None:
        raise ValueError(f"{value!r} is not a domain name")
    return host_of(url)


AbsolutePath = Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())]
Networks = Annotated[tuple[Annotated[str, AfterValidator(_network)], ...], BeforeValidator(_listed)]
Names = Annotated[frozenset[Annotated[str, AfterValidator(_site_name)]], BeforeValidator(_listed)]


class Strategy(StrEnum):
    """The order in which a crawl takes links."""

    FOCUSED = "focused"
    PARENT = "parent"
    BREADTH = "breadth"


class _Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, validate_default=True, allow_inf_nan=False
    )


class CrawlSettings(_Section):
    """One crawl's rules. They are stored with it, so every worker follows the same ones."""

    max_pages: PositiveInt | None = None
    forever: bool = False
    strategy: Strategy = Strategy.FOCUSED
    tags: bool = True
    keep_score: float = 1.0
    junk_score: float = 0.5
    retain_score: float | None = None

    same_site: bool = False
    allow: Names = frozenset()
    block: Names = frozenset()
    allow_networks: Networks = ()

    delay_s: NonNegativeFloat = 1.0
    contact: str | None = Field(default=None, pattern=r"^[ -~]+$")
    proxy: str | None = Field(default=None, pattern=r"^https?://", repr=False)
    honour_opt_outs: bool = True

    timeout_s: PositiveFloat = 20.0
    max_page_bytes: PositiveInt = 5_000_000
    max_frontier: PositiveInt = 5_000_000
    min_free_mb: NonNegativeInt = 500
    revisit_s: PositiveFloat = 86_400.0
    poll_s: PositiveFloat = 900.0

    extractor: Literal["resiliparse", "trafilatura"] = "resiliparse"
    warc: AbsolutePath | None = None

    @property
    def budget(self) -> int | None:
        """The most pages to store: 1,000 unless set, or no limit for a continuous crawl."""
        return self.max_pages or (None if self.forever else 1000)


class Settings(_Section):
    home: AbsolutePath = Path(".edusift")
    redis_url: str | None = Field(default=None, pattern=r"^(rediss?|redis\+socket)://", repr=False)
    database_url: str | None = Field(default=None, pattern=r"^(postgres|sqlite)", repr=False)
    collection: str = Field(default="default", min_length=1, max_length=200)
    model: str | None = None

    fetch_workers: NonNegativeInt = 1
    score_workers: NonNegativeInt = 1
    tag_workers: NonNegativeInt = 1
    fetch_concurrency: PositiveInt = 200
    lease_s: float = Field(default=15.0, ge=1)

    crawl: CrawlSettings = CrawlSettings()


def load_settings(**flags: Any) -> Settings:
    """Read and check the settings. A flag that is None was not given."""
    from pydantic_settings import BaseSettings, InitSettingsSource, SettingsConfigDict

    class Sources(BaseSettings, Settings):
        model_config = SettingsConfigDict(
            env_prefix="EDUSIFT_",
            env_nested_delimiter="_",
            env_nested_max_split=1,
            env_ignore_empty=True,
            enable_decoding=False,
        )

        @classmethod
        def settings_customise_sources(cls, settings_cls: Any, *_: Any, **found: Any) -> Any:
            file = InitSettingsSource(settings_cls, _read_file())
            return found["init_settings"], found["env_settings"], file

    try:
        return Settings(**dict(Sources(**_given(flags))))
    except ValidationError as error:
        # Values stay out of the message, since a URL may hold a password.
        faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        raise UsageError(f"Wrong setting. {'; '.join(faults)}") from None


def _read_file() -> dict[str, Any]:
    try:
        return tomllib.loads(Path(SETTINGS_FILE).read_text("utf-8-sig"))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise UsageError(f"{SETTINGS_FILE} is not valid TOML in UTF-8: {error}") from error


def _given(flags: dict[str, Any]) -> dict[str, Any]:
    return {
        name: _given(value) if isinstance(value, dict) else value
        for name, value in flags.items()
        if value is not None
    }
