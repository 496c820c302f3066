"""How Neo4j Browser draws one dataset's nodes and relationships."""

from cypher.dataset import Dataset
from graphwarden.analysts import palette

type Look = dict[str, str]
type Style = dict[str, Look]

_DIAMETER = 104  # in pixels, which hold a whole IPv4 address
_FONT_SIZE = "13px"


def style(dataset: Dataset, labels: list[str]) -> Style:
    """Later rules win. Every label has one, or Browser would append a rule of its own."""
    prefix, caption = dataset.prefix, f"{{{dataset.prefix}entityId}}"
    nodes = dict.fromkeys([*labels, "Entity"], _node(palette.PLAIN, caption))
    kinds = {kind: _node(colour, caption) for kind, colour in palette.of_kinds(dataset).items()}
    threat = _node(palette.KNOWN_THREAT, caption) | {"border-color": palette.FLAGGED}
    for label, look in {
        "ThreatType": _node(palette.KNOWN_THREAT, "{name}"),
        "Incident": _node(palette.INCIDENT, "{title}"),
        "Indicator": _node(palette.KNOWN_THREAT, "{value}"),
        "Verdict": _node(palette.PLAIN, "{verdict}"),
        "Dataset": _node(palette.PLAIN, "{name}"),
        "Run": _node(palette.PLAIN, "{task}"),
        "Import": _node(palette.PLAIN, "{file}"),
        **kinds,
        f"{prefix}Flagged": _node(palette.FLAGGED, caption),
        **({f"{prefix}Threat": threat | {"border-width": "6px"}} if dataset.marks_threats else {}),
    }.items():
        nodes.pop(label, None)
        nodes[label] = look
    text = {"font-size": _FONT_SIZE, "padding": "3px", "text-color-external": "#000000"}
    return {
        "node": _node(palette.PLAIN, "<id>") | {"border-width": "2px", "font-size": _FONT_SIZE},
        "relationship": _link(palette.PLAIN, 2, "<type>") | text,
        **{f"node.{label}": look for label, look in nodes.items() if label.isidentifier()},
        **{
            f"relationship.{name}": _link(palette.PLAIN, 2, _event_caption(dataset))
            for name in dataset.event_types
            if name.isidentifier()
        },
        "relationship.LED_TO": _link(palette.FLAGGED, 4, "led to"),
        "relationship.INVOLVES": _link(palette.INCIDENT, 2, " "),
        f"relationship.{prefix}PREDICTED_LINK": _link(palette.FORECAST, 4, "next?"),
    }


def as_grass(rules: Style) -> str:
    return "".join(
        f"{selector} {{\n"
        + "".join(
            f"  {key}: {repr(own) if key == 'caption' else own};\n" for key, own in look.items()
        )
        + "}\n"
        for selector, look in rules.items()
    )


def _node(colour: str, caption: str) -> Look:
    text = "#000000" if colour in (palette.PLAIN, palette.INCIDENT) else "#FFFFFF"
    look = {"color": colour, "border-color": colour, "text-color-internal": text}
    return look | {"caption": caption, "diameter": f"{_DIAMETER}px"}


def _link(colour: str, width: int, caption: str) -> Look:
    return {"color": colour, "shaft-width": f"{width}px", "caption": caption}


def _event_caption(dataset: Dataset) -> str:
    """Its amount. Or else its type, where there are several."""
    if (amounts := dataset.roles.get("amount")) and not dataset.transaction_kinds:
        return f"{{{amounts[0]}}}"
    return "<type>" if len(dataset.event_types) > 1 else " "
