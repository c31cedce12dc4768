"""The light tagger's learned parts, and their file."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

import numpy as np
from xxhash import xxh3_64

from edusift.errors import ModelError
from edusift.tagging.lexicon import Lexicon
from edusift.tagging.network import Network

BUNDLED = Path(__file__).with_name("light.npz")
FORMAT = 1


@dataclass(frozen=True, slots=True)
class Weights:
    lexicon: Lexicon
    grammar: Network
    ranker: Network

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with path.open("rb") as file, np.load(file) as arrays:
                if arrays["format"] != FORMAT:
                    raise ModelError(f"{path} is from a later edusift. Upgrade edusift to use it.")

                def part(name: str, kind: type) -> Any:
                    return kind(*(arrays[f"{name}.{field.name}"] for field in fields(kind)))

                return cls(
                    part("lexicon", Lexicon), part("grammar", Network), part("ranker", Network)
                )
        except (OSError, EOFError, ValueError, KeyError, BadZipFile) as error:
            raise ModelError(
                f"Cannot read the tagger's weights from {path}: {error}. "
                "Reinstall edusift, or rebuild the file."
            ) from error

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            np.savez_compressed(file, format=FORMAT, **self._arrays())

    def digest(self) -> str:
        """A short name that changes whenever a weight does."""
        hasher = xxh3_64()
        for array in self._arrays().values():
            hasher.update(array.tobytes())
        return hasher.hexdigest()[:8]

    def _arrays(self) -> dict[str, Any]:
        parts = {field.name: getattr(self, field.name) for field in fields(self)}
        return {
            f"{name}.{field.name}": getattr(part, field.name)
            for name, part in parts.items()
            for field in fields(part)
        }
