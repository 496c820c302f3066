"""Reading feeds of indicators, and finding what they name."""

import json

import pytest

from cypher.errors import InputError
from loader.intel import feeds
from loader.intel.lookup import Lookup
from loader.sources import Source

PATTERN = "[ipv4-addr:value = '192.0.2.1'] OR [domain-name:value IN ('bad.example')]"
STIX = [
    {"type": "indicator", "id": "indicator--1", "pattern": PATTERN},
    {
        "type": "indicator",
        "id": "indicator--2",
        "pattern": "[url:value = 'a.org']",
        "revoked": True,
    },
    {"type": "ipv4-addr", "id": "ipv4-addr--3", "value": "192.0.2.9"},
]
MISP = [
    {"type": "domain|ip", "value": "bad.example|192.0.2.1", "to_ids": True},
    {"type": "ip-dst", "value": "8.8.8.8", "to_ids": False},
    {"type": "filename", "value": "invoice.zip", "to_ids": True},
]


@pytest.mark.parametrize(
    "text",
    [
        "# a list\r\n192.0.2.1 ; SBL1\r\nBad[.]Example.\r\n10.0.0.0/8\r\n",
        "hxxp://192.0.2.1:8080/gate.php\n*.bad.example\nhttps://github.com/one/page\n",
        "127.0.0.1 localhost\n0.0.0.0 bad.example # why\n0.0.0.0 192.0.2.1\n",
        'seen,ioc,link\n2026-01-05,192.0.2.1:443,https://a.org/1\n2026-01-05,"bad.example",-\n',
        "192.0.2.1, bad.example",
        "type,value,to_ids\nip-dst,192.0.2.1,1\ndomain,bad.example,1\ndomain,a.org,0\n",
        json.dumps({"type": "bundle", "objects": STIX}),
        json.dumps({"response": [{"Event": {"Object": [{"Attribute": MISP}]}}]}),
    ],
)
def test_each_form_of_a_feed_gives_its_indicators_and_nothing_else(file, text):
    feed = feeds.read(Source("feed", file(text)), None)
    assert set(feed.indicators) == {("address", "192.0.2.1"), ("domain", "bad.example")}


@pytest.mark.parametrize(
    ("text", "cause"), [('{"Event": [', "is not JSON"), ("d41d8cd98f\n", "has no address")]
)
def test_a_feed_without_indicators_is_refused(file, text, cause):
    with pytest.raises(InputError, match=cause):
        feeds.read_all([Source("feed", file(text))], None)


def test_networks_cover_their_addresses_and_domains_their_names():
    values = {"192.0.2.0/25": "network", "2001:db8::/32": "network", "c2.bad.example": "domain"}
    lookup = Lookup([{"value": value, "kind": kind} for value, kind in values.items()])
    for key in ("192.0.2.127", "2001:db8::1", "bad.example", "a.c2.bad.example"):
        assert len(lookup.values_for(key)) == 1
    for key in ("192.0.2.128", "notbad.example", "www.bad.example"):
        assert lookup.values_for(key) == []
