"""What happened to the rows."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class Counts:
    """read = written + filtered + rejected. The other counts break those down."""

    read: int = 0
    written: int = 0
    filtered: int = 0
    rejected: int = 0
    unscored: int = 0  #: In a language that the model does not score.
    low_score: int = 0
    duplicate: int = 0
    language: int = 0  #: Not in a language that was asked for.
    reused: int = 0  #: Came with a score that could be used.
    rescored: int = 0  #: Came with a score that the model in use did not write.

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(
            **{name: getattr(self, name) + getattr(other, name) for name in self.__slots__}
        )
