"""Which inputs make which outputs."""

import os
import posixpath
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

from edusift.documents import storage
from edusift.documents.formats import Format, Kind
from edusift.documents.rejects import unused_path
from edusift.documents.sources import Source, find_sources
from edusift.documents.storage import STREAM
from edusift.documents.writing import output_format
from edusift.errors import UsageError

#: Inside an output folder: a receipt for each finished shard, and its rejected rows.
STATE_FOLDER = ".edusift-shards"

_ENDINGS = re.compile(r"\.[^./]+(?:\.(?:gz|gzip|zst|zstd))?$", re.IGNORECASE)
_MEANT_AS_A_FILE = re.compile(r"\.(?:gz|zst|bz2|xz|zip|xlsx?|xml|arrow|feather|db|sqlite3?)$")


@dataclass(frozen=True, slots=True)
class Target:
    location: str
    format: Format


@dataclass(frozen=True, slots=True, kw_only=True)
class Shard:
    """The unit of work and of failure: some inputs, and the one output that they make."""

    sources: tuple[Source, ...]
    output: Target
    rejects: str
    receipt: str | None
    overwrite: bool
    aside: Target | None = None  #: For the rows that a filter leaves out.

    @property
    def size(self) -> int:
        return sum(source.size or 0 for source in self.sources)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, plain: dict[str, Any]) -> Self:
        def target(given: dict[str, Any]) -> Target:
            kind, compression = given["format"].values()
            return Target(given["location"], Format(Kind(kind), compression))

        parts: dict[str, Any] = {
            "sources": tuple(Source(**s | {"kind": Kind(s["kind"])}) for s in plain["sources"]),
            "output": target(plain["output"]),
            "aside": plain["aside"] and target(plain["aside"]),
        }
        return cls(**plain | parts)


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    shards: Sequence[Shard]
    rejects: str  #: Where the whole run's rejected rows end up.
    to_folder: bool
    aside: str | None = None

    @property
    def size(self) -> int:
        return sum(shard.size for shard in self.shards)


def plan_shards(
    inputs: Sequence[str],
    output: str,
    *,
    overwrite: bool = False,
    input_format: str | None = None,
    format: str | None = None,
    rejects: str | None = None,
    share: str | None = None,
) -> Plan:
    """One shard for each input if `output` is a folder, else one for them all.

    Every location in the plan is absolute. `share`, as "I/N", keeps every Nth shard from the Ith.
    """
    to_folder = is_folder_output(output)
    where = storage.absolute(output.removeprefix("file://")).rstrip("/")
    sources = find_sources(inputs, input_format, outside=where if to_folder else None)
    if share and not to_folder:
        raise UsageError("--shard needs a folder as the output, so that the shares do not collide.")
    stem = _stem(where, to_folder=to_folder)
    suffix = "-" + share.replace("/", "-of-") if share else ""
    if rejects is None:
        rejects = f"{stem.removesuffix('.jsonl')}.rejects{suffix}.jsonl"
        rejects = unused_path(f"{stem}.rejects") if output == STREAM else rejects
    rejects = storage.absolute(rejects)
    if to_folder:
        shards = _mirrored(sources, where, format, overwrite)
    else:
        folder, name = posixpath.split(where)
        shard = Shard(
            sources=tuple(sources),
            output=Target(where, output_format(where, format)),
            rejects=rejects,
            receipt=None if output == STREAM else posixpath.join(folder, f".{name}.done"),
            overwrite=overwrite,
        )
        shards = [shard]
    if rejects == STREAM:
        raise UsageError("--rejects takes a file, not standard output.")
    _check_distinct(shards, rejects)
    return Plan(shards=_share_of(shards, share), rejects=rejects, to_folder=to_folder)


def with_aside(plan: Plan, output: str, aside: str | None) -> Plan:
    """Give each shard a place for rows left out: under `aside`, by default beside `output`."""
    where = storage.absolute(output.removeprefix("file://")).rstrip("/")
    stem = _stem(where, to_folder=plan.to_folder)
    if aside == STREAM:
        raise UsageError("--dropped takes a file or a folder, not standard output.")
    if aside and is_folder_output(aside) != plan.to_folder:
        raise UsageError("--dropped and --output must both be folders, or both be files.")
    if not aside and output == STREAM:
        aside = unused_path(f"{stem}.unscored")
    elif not aside and plan.to_folder:
        aside = f"{stem}.unscored"
    elif not aside:
        aside = f"{_ENDINGS.sub('', stem)}.unscored.{plan.shards[0].output.format.ending}"
    aside = storage.absolute(aside).rstrip("/")
    shards = []
    for shard in plan.shards:
        if plan.to_folder:
            target = Target(aside + shard.output.location.removeprefix(where), shard.output.format)
        else:
            target = Target(aside, output_format(aside))
        shards.append(replace(shard, aside=target))
    _check_distinct(shards, plan.rejects)
    return replace(plan, shards=shards, aside=aside)


def is_folder_output(output: str) -> bool:
    if output == STREAM:
        return False
    if output.endswith("/") or storage.is_folder(output):
        return True
    if Format.of(output) or _MEANT_AS_A_FILE.search(output):
        return False
    if storage.stat_file(output):
        raise UsageError(f"{storage.shown(output)} is not a folder and its ending is not a format.")
    return True


def _stem(output: str, *, to_folder: bool) -> str:
    """What the files beside an output are named after."""
    if output == STREAM:
        return storage.absolute("edusift")
    if not to_folder:
        return output
    # Nothing can be written beside a bucket, nor perhaps beside a mounted volume.
    if storage.is_url(output):
        return output if output.count("/") > 2 else f"{output}/edusift"
    parent = Path(output).parent
    return output if os.access(parent, os.W_OK) or not parent.exists() else f"{output}/edusift"


def _mirrored(
    sources: list[Source], folder: str, asked: str | None, overwrite: bool
) -> list[Shard]:
    shards = []
    for source in sources:
        own, name = Format.of(source.relative), source.relative
        if own and own.kind.writable and own.kind is source.kind:
            format = output_format(name, asked)
            name = name if format == own else f"{_ENDINGS.sub('', name)}.{format.ending}"
        else:  # The old ending stays in the name, since a.warc and a.wet may lie side by side.
            compression = own.compression if own else None
            kind = source.kind if source.kind.writable else Kind.JSONL
            format = output_format(name, asked or Format(kind, compression).ending)
            name = f"{name.rpartition('.')[0] if compression else name}.{format.ending}"
        shard = Shard(
            sources=(source,),
            output=Target(f"{folder}/{name}", format),
            rejects=f"{folder}/{STATE_FOLDER}/{name}.rejects",
            receipt=f"{folder}/{STATE_FOLDER}/{name}.done",
            overwrite=overwrite,
        )
        shards.append(shard)
    return shards


def _check_distinct(shards: Sequence[Shard], rejects: str) -> None:
    def real(location: str) -> str:
        return location if storage.is_url(location) else os.path.realpath(location)

    inputs = {real(s.location) for shard in shards for s in shard.sources if s.location != STREAM}
    targets = (target for shard in shards for target in (shard.output, shard.aside) if target)
    written: set[str] = set()
    for location in (rejects, *(target.location for target in targets)):
        if (path := real(location)) in inputs:
            raise UsageError(f"{storage.shown(location)} is an input. Write somewhere else.")
        if path in written:
            raise UsageError(f"Two outputs would both be {storage.shown(location)}.")
        written.add(path)


def _share_of(shards: list[Shard], share: str | None) -> list[Shard]:
    if share is None:
        return shards
    parts = re.fullmatch(r"(\d+)/(\d+)", share)
    if not parts or not 0 < int(parts[2]) >= int(parts[1]):
        raise UsageError(f"--shard takes I/N, with I from 0 to N - 1 or 1 to N, not {share!r}.")
    index, count = map(int, parts.groups())
    return shards[index % count :: count]
