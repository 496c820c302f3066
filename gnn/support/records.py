"""Typed values that are also stored or printed as JSON: models, reports and summaries."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

type Json = dict[str, Any]


class Record(BaseModel):
    """Immutable, and checked when it is made or read. In JSON, its names are in camelCase."""

    model_config = ConfigDict(
        frozen=True,
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        arbitrary_types_allowed=True,  # a model holds arrays
        defer_build=True,  # a command uses few of the records that it imports
    )

    def to_json(self) -> Json:
        return self.model_dump()

    def replace(self, **changes: object) -> Self:
        return self.model_copy(update=changes)


def optional() -> Any:
    """Declare a field that is None by default, and then left out of the JSON."""
    return Field(None, exclude_if=lambda value: value is None)
