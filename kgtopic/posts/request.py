"""What is asked of a file: the fields, and what the user has said of its layout."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from kgtopic.posts.conventions import helper_columns
from kgtopic.posts.fields import Sample, match_columns


@dataclass(frozen=True)
class Request:
    """The fields to read, the user's options, and the last header met."""

    fields: Collection[str]
    chosen: Mapping[str, str]
    format: str | None = None
    encoding: str | None = None
    header: list[str] = field(default_factory=list)

    def positions(
        self,
        header: Sequence[str],
        name: str,
        sample: Sample,
        chosen: Mapping[str, str] | None = None,
    ) -> dict[str, int]:
        """Where each field and each helper column is. Without a text, there are no helpers."""
        chosen = self.chosen if chosen is None else chosen
        positions = match_columns(header, self.fields, chosen, name, sample)
        if "text" in positions:
            wanted = set(self.fields) - set(self.chosen)
            positions |= helper_columns(header, positions, wanted, sample)
        return positions
