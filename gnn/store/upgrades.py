"""Reading models of earlier formats.

Formats 1 and 2 kept flat settings and named arrays apart. Up to format 3, a model of entities
blended just two parts.
"""

import re

from gnn.support.arrays import Array
from gnn.support.records import Json

type Arrays = dict[str, Array]

_RENAMED_WEIGHTS = {
    r"^tilt$": "log_class_weight",
    r"^own\.": "features.",
    r"^taste\.": "modulation.",
    r"\.standing\.": ".snapshot.",
    r"\.scales\.0\.": ".running_scale.",
    r"\.scales\.1\.": ".snapshot_scale.",
}


def upgraded(header: Json, arrays: Arrays) -> Json:
    """Return the header as the present format has it. Keys that are left over are never read."""
    if header["format"] < 3:
        header = _nested(header, arrays)
    for kind in header["model"]["kinds"] if header["task"] == "nodes" else ():
        share = kind["blend"]["networkShare"]
        kind["blend"]["shares"] = {"GraphSAGE": share, "boosted trees": 1 - share}
    return header


def _nested(header: Json, arrays: Arrays) -> Json:
    upgrade = {"nodes": _nodes, "events": _events, "links": _links, "anomalies": _anomalies}
    task, settings = header["task"], header["settings"]
    return {"task": task, "reads": settings["reads"], "model": upgrade[task](settings, arrays)}


def _nodes(settings: Json, arrays: Arrays) -> Json:
    if "kinds" not in settings:
        return {"kinds": [_kind(settings, arrays)]}
    kinds = enumerate(settings["kinds"])
    return {"kinds": [_kind(kind, _under(f"{index}/", arrays)) for index, kind in kinds]}


def _kind(settings: Json, arrays: Arrays) -> Json:
    is_undirected = any(name == "any: events" for name, *_ in settings["features"])
    encoding = settings | arrays | {"directions": 1 if is_undirected else 2}
    model = settings | arrays | {"encoding": encoding, "blend": _blend(settings)}
    model["members"] = [
        {
            "network": _weights(f"network {index}.", arrays),
            "trees": texts[0],
            "isolatedTrees": texts[1] if len(texts) > 1 else None,
        }
        for index, texts in enumerate(settings["trees"])
    ]
    if receivers := settings.get("receivers"):
        trees = receivers["trees"] and receivers["trees"]["text"]
        model["receivers"] = receivers | {"trees": trees, "calibration": receivers["scaling"]}
    if coverage := settings["coverage"]:
        model["coverage"] = {"trees": coverage[0], "floor": coverage[1]}
    return model


def _events(settings: Json, arrays: Arrays) -> Json:
    return settings | {
        "encoding": settings | arrays | {"projection": arrays["components"]},
        "context": settings["view"],
        "network": _weights("network.", arrays),
        "blend": _blend(settings),
        "types": {"known": settings["types"], "familiar": arrays},
    }


def _links(settings: Json, arrays: Arrays) -> Json:
    risk = settings.get("risk")
    return settings | {
        "encoding": settings["scales"],
        "network": _weights("network.", arrays),
        "calibration": settings["scaling"],
        "risk": risk and risk | {"calibration": risk["scaling"]},
    }


def _anomalies(settings: Json, arrays: Arrays) -> Json:
    if not (network := settings.get("network")):
        return settings
    parts = {"columns": network, "weights": _weights("network.", arrays)}
    return settings | {"network": network | arrays | parts}


def _blend(settings: Json) -> Json:
    blend = settings["blend"]
    return {**blend, "networkShare": blend["network_share"], "calibration": blend}


def _weights(prefix: str, arrays: Arrays) -> Arrays:
    weights = _under(prefix, arrays)
    for old, new in _RENAMED_WEIGHTS.items():
        weights = {re.sub(old, new, name): array for name, array in weights.items()}
    return weights


def _under(prefix: str, arrays: Arrays) -> Arrays:
    return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}
