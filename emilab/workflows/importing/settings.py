"""What a user says of a whole import."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from emilab.core.profile import Profile
from emilab.formats.options import ReadOptions


@dataclass(frozen=True)
class ImportSettings:
    """`reference` is a channel's name, or its number from 0."""

    read: ReadOptions = field(default_factory=ReadOptions)
    profile: Profile | None = None
    pattern: str = ""
    reference: str = ""
    labels_from_folders: bool = False
    expert: str = ""
    """Whose labels these are where nothing says so, if not the importer's own."""
    tables: tuple[Path, ...] = ()
    new_classes: bool = False

    def to_json(self) -> dict[str, Any]:
        """Return the settings that were given, with whole paths, so that `|` lays new ones over old."""
        metadata = self.read.metadata and str(self.read.metadata.absolute())
        own: dict[str, Any] = asdict(self) | {"tables": [str(table.absolute()) for table in self.tables]}
        given = own.pop("read") | {"metadata": metadata} | own
        return {name: value for name, value in given.items() if value}

    @classmethod
    def from_json(cls, given: Mapping[str, Any]) -> ImportSettings:
        own = {name: value for name, value in given.items() if name in cls.__dataclass_fields__}
        own["tables"] = tuple(map(Path, own.get("tables", ())))
        read = {name: value for name, value in given.items() if name not in own}
        read["metadata"] = read.get("metadata") and Path(read["metadata"])
        return cls(ReadOptions(**read), **own)
