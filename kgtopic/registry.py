"""Tables of learners, views and encoders, each imported when it is first used."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any

from kgtopic.errors import KgtopicError, listed, suggestion


class Registry[Item](Mapping[str, Item]):
    """Maps names, in any letter case, to objects.

    `places` says where each is in `package`, as `module:object`. A class is called with the name.
    """

    def __init__(self, kind: str, package: str, places: Mapping[str, str]) -> None:
        self._kind, self._package, self._places = kind, package, places
        self._spellings = {name.lower(): name for name in places}

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)

    def __contains__(self, name: object) -> bool:
        return str(name).strip().lower() in self._spellings

    def __getitem__(self, name: str) -> Item:
        found = self.load(name)
        return found(self._spellings[name.strip().lower()]) if isinstance(found, type) else found

    def load(self, name: str) -> Any:
        """Import what a name stands for."""
        if name not in self:
            raise KgtopicError(
                f"There is no {self._kind} {name!r}.{suggestion(name, self)} "
                f"The {self._kind}s are {listed(self, 40)}."
            )
        module, _, attribute = self._places[self._spellings[name.strip().lower()]].partition(":")
        return getattr(import_module(f"{self._package}.{module}"), attribute)
