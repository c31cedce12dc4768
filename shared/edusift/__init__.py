"""Find the educational part of the web."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from edusift.errors import EdusiftError
    from edusift.scoring.scorer import Scorer
    from edusift.tagging.tagger import Tagger

__all__ = ["EdusiftError", "Scorer", "Tagger"]

_MODULES = {"EdusiftError": "errors", "Scorer": "scoring.scorer", "Tagger": "tagging.tagger"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that a command pays only for what it runs."""
    if name not in _MODULES:
        raise AttributeError(f"module 'edusift' has no attribute {name!r}")
    return getattr(import_module(f"edusift.{_MODULES[name]}"), name)
