"""What `POST /events` accepts for one dataset, and what the service answers."""

import math
import unicodedata
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Any, Literal, NotRequired, TypedDict
from zoneinfo import ZoneInfo

from pydantic import (
    AliasChoices,
    BaseModel,
    ConfigDict,
    Field,
    PlainValidator,
    TypeAdapter,
    with_config,
)

from cypher.dataset import Arrival, Dataset
from cypher.errors import InputError
from gnn.events.online import EventAnswer
from gnn.graph import category_name
from gnn.live import Live
from graphwarden.service.times import EventTimes
from loader.ids import MAX_ID_CHARACTERS, one_spelling
from loader.labels import interpret
from loader.numbers import MISSING
from loader.options import LoadOptions


class Entity(TypedDict):
    entityId: str
    threatScore: float | None
    model: str | None


class Answer(TypedDict):
    source: Entity
    target: Entity
    threatScore: float | None
    predictedType: str | None
    reasons: NotRequired[list[str]]  # of an alert
    expectedLoss: NotRequired[float]
    stored: NotRequired[Literal[False]]  # in a dry run, or on an attached graph


def answer(source: Entity, target: Entity, event: EventAnswer) -> Answer:
    found = Answer(
        source=source, target=target, threatScore=event.score, predictedType=event.predicted_type
    )
    if event.reasons is not None:
        found["reasons"] = event.reasons
    if event.expected_loss is not None:
        found["expectedLoss"] = event.expected_loss
    return found


class Label(BaseModel):
    """A verdict on a stored event."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
    event_id: str = Field(alias="eventId")
    verdict: str = Field(validation_alias=AliasChoices("verdict", "label"))
    by: str | None = None
    note: str | None = None
    dry_run: bool = Field(False, alias="dryRun")


class EventBodies:
    """Values are read as a load reads them, so that an event is stored the same either way."""

    def __init__(self, live: Live) -> None:
        dataset = self.dataset = live.growing.dataset
        options = LoadOptions().over(dataset.settings.get("load", {}))
        times = EventTimes(live.growing, ZoneInfo(options.timezone) if options.timezone else UTC)
        fields: dict[str, Any] = dict.fromkeys(options.ignore, NotRequired[Any])
        fields |= dict.fromkeys(["source", "target"], _field(_key, str))
        if dataset.time_kind == "datetime":
            fields["time"] = _field(times.event_time, datetime)
        elif dataset.time_kind:
            fields["time"] = _field(lambda value: times.step(_step(value)), float)
        else:
            fields["time"] = NotRequired[None]
        fields["label"] = NotRequired[_field(partial(_label, dataset, options), str | None)]
        if len(dataset.event_types) > 1:
            fields["eventType"] = Literal[tuple(dataset.event_types)]
        elif dataset.event_types:  # so that a sender can be ready for a second type
            fields["eventType"] = NotRequired[Literal[dataset.event_types[0]]]
        fields["eventId"] = NotRequired[_field(_text, str | None)]
        fields["dryRun"] = NotRequired[bool]
        by_type = {
            "number": _field(_number, float | None),
            "text": _field(_text, str | None),
            "list": list[str] | None,
            "datetime": _field(lambda value: value and times.event_time(value), datetime | None),
        }
        fields |= {
            column.name: NotRequired[by_type[column.type]] for column in dataset.event_columns
        }
        event: Any = with_config(ConfigDict(extra="forbid"))(TypedDict("Event", fields))  # type: ignore[operator]
        self._one, self._many = TypeAdapter(event), TypeAdapter(list[event])
        self._names = [column.name for column in dataset.event_columns]

    def schema(self) -> dict[str, Any]:
        event = self._one.json_schema()
        return {"anyOf": [event, {"type": "array", "items": event}]}

    def parse(self, body: bytes) -> tuple[list[Arrival], bool, bool]:
        """Return the events, whether they came as a list, and whether any asks for a dry run."""
        is_list = body.lstrip().startswith(b"[")
        events = self._many.validate_json(body) if is_list else [self._one.validate_json(body)]
        types = self.dataset.event_types
        arrivals = [
            Arrival(
                *(event["source"], event["target"], event.get("time")),
                *(event["eventType"] if len(types) > 1 else types[0], event.get("label")),
                tuple(map(event.get, self._names)),
                event.get("eventId"),
            )
            for event in events
        ]
        return arrivals, is_list, any(event.get("dryRun") is True for event in events)


def _field(read: Callable[[Any], Any], shown_as: Any) -> Any:
    return Annotated[Any, PlainValidator(read, json_schema_input_type=shown_as)]


def _text(value: Any) -> str | None:
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value.strip()) or None
    if isinstance(value, list | dict):
        raise ValueError("give text or a number")
    return str(value).lower() if isinstance(value, int) else category_name(value) or None


def _key(value: Any) -> str:
    key = _text(value) if type(value) in (str, int) else None
    if key is None or len(key) > MAX_ID_CHARACTERS:
        raise ValueError(f"an id is text of 1 to {MAX_ID_CHARACTERS:,} characters, or an integer")
    return one_spelling(key)


def _number(value: Any) -> int | float | None:
    if isinstance(value, str):
        text = value.strip().lower()
        if not text or text in MISSING:
            return None
        value = (
            int(text, 16)
            if text.startswith("0x")
            else int(text)
            if text.isdecimal()
            else float(text)
        )
    if value is None or (type(value) is int and abs(value) < 2**63):
        return value
    if type(value) not in (int, float) or abs(value) > 1e308 or not math.isfinite(value):
        raise ValueError("give a finite number, or null")
    return float(value)


def _step(value: Any) -> int | float:
    try:
        if (step := _number(value)) is not None:
            return step
    except ValueError:
        pass
    raise ValueError("this dataset's times are step numbers")


def _label(dataset: Dataset, options: LoadOptions, value: Any) -> str | None:
    if (text := _text(value)) is None:
        return None
    try:
        found = interpret([text], options, [*dataset.threat_types], lambda *_: InputError())
    except InputError:
        raise ValueError("write benign, unknown or the type of the threat") from None
    return found.get(text)
