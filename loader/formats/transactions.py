"""The columns of published datasets of accounts, transfers and messages."""

from dataclasses import replace

from loader.formats.declared import LEAKS, Format, items, roles
from loader.raw import Layout

_IN_THE_ID = "it is part of the account's id"
_TRANSFERS = Layout("", kind="Account", event_type="TRANSFERS_TO")
_ACCOUNTS = Layout("", holds="entities", kind="Account")
_ELLIPTIC = Layout("", holds="entities", kind="Transaction")

_AMLSIM = [
    Format(
        ("sourceNodeId", "targetNodeId"),
        replace(
            _TRANSFERS,
            format="AMLSim transfers",
            roles=roles("sourceNodeId", "targetNodeId"),
            column_roles={"amount": "value"},
        ),
    ),
    Format(
        ("nodeid", "isFraud"),
        replace(
            _ACCOUNTS,
            format="AMLSim accounts",
            roles={"node_id": "nodeid", "node_label": "isFraud"},
            left_out={"fraudStep": LEAKS},
        ),
    ),
]

_AMLWORLD = Format(
    ("From Bank", "To Bank", "Account", "Amount Paid"),
    replace(
        _TRANSFERS,
        format="IBM AMLworld transfers",
        roles=roles("Account", "Account.1", "Timestamp", "Is Laundering"),
        column_roles={"amount": "Amount Paid"},
        left_out=dict.fromkeys(("From Bank", "To Bank"), _IN_THE_ID),
    ),
    derived=(
        ("Account", "{From Bank} || ':' || {Account}"),
        ("Account.1", "{To Bank} || ':' || {Account.1}"),
        ("Is Laundering", "if({Is Laundering} = '1', 'laundering', {Is Laundering})"),
    ),
)

ELLIPTIC_FEATURES = replace(
    _ELLIPTIC, format="Elliptic features", roles={"node_id": "column1", "node_time": "column2"}
)
_ELLIPTIC_TABLES = [
    Format(
        ("txId1", "txId2"),
        replace(
            _TRANSFERS, format="Elliptic edges", kind="Transaction", roles=roles("txId1", "txId2")
        ),
    ),
    Format(
        ("txId", "class"),
        replace(
            _ELLIPTIC, format="Elliptic classes", roles={"node_id": "txId", "node_label": "class"}
        ),
        derived=(
            (
                "class",
                "CASE {class} WHEN '1' THEN 'illicit' WHEN '2' THEN 'benign' WHEN '3' "
                "THEN NULL ELSE {class} END",
            ),
        ),
    ),
    Format(
        ("txId", "time_step"),
        replace(
            _ELLIPTIC, format="Elliptic steps", roles={"node_id": "txId", "node_time": "time_step"}
        ),
    ),
]

_WITH_ITS_SPLIT = Format(
    ("id", "label", "is_train", "is_test"),
    Layout(
        "node table with its split",
        holds="entities",
        left_out=dict.fromkeys(("has_label", "is_train", "is_test"), "it describes the labelling"),
    ),
)

_RECEIVER_LISTS = Format(
    ("sender_id", "receiver_ids"),
    Layout("table with lists of receivers", roles=roles("sender_id", "receiver_ids")),
    unnested=("receiver_ids", items("receiver_ids")),
)

FORMATS = [*_AMLSIM, _AMLWORLD, *_ELLIPTIC_TABLES, _WITH_ITS_SPLIT, _RECEIVER_LISTS]
