"""Small logs of a network, as rows of Zeek's JSON and as Windows events."""

import json

import numpy as np

START = 1_767_571_200
RESOLVER, PROXY = "10.0.0.53", "10.0.0.5"
_EVENT = """<Event xmlns='http://schemas.microsoft.com/win/2004/08/events/event'><System>
<EventID>{number}</EventID><TimeCreated SystemTime='{time}Z'/><Computer>{computer}</Computer>
</System><EventData>{data}</EventData></Event>"""


class Logs:
    """Times are seconds from `START`."""

    def __init__(self):
        self.rows = []

    def _add(self, time, source, target, port, source_port=None, **fields):
        number = len(self.rows)
        ends = {"id.orig_h": source, "id.resp_h": target, "id.resp_p": port}
        ends["id.orig_p"] = source_port or 1024 + number % 60_000
        self.rows.append({"ts": START + round(time, 3), "uid": f"C{number}"} | ends | fields)
        return ends["id.orig_p"]

    def flow(self, time, source, target, port=443, sent=500, source_port=None):
        sizes = {"orig_bytes": sent, "resp_bytes": 2_000, "duration": 1.0, "conn_state": "SF"}
        return self._add(time, source, target, port, source_port, **sizes)

    def lookup(self, time, source, name, answer=None, server=RESOLVER):
        found = {"rcode_name": "NOERROR", "answers": [answer]} if answer else {"rcode": 3}
        self._add(time, source, server, 53, query=name, **found)

    def visit(self, time, source, name, address, *, looked_up=True):
        if looked_up:
            self.lookup(time - 0.1, source, name, address)
        self._add(time, source, address, 443, self.flow(time, source, address), server_name=name)

    def through_proxy(self, time, source, name, address, sent=500):
        port = self.flow(time, source, PROXY, 3128, sent)
        self._add(time, source, PROXY, 3128, port, method="CONNECT", host=name, uri=f"{name}:443")
        self.lookup(time + 0.1, PROXY, name, address)
        self.flow(time + 0.2, PROXY, address, sent=sent)

    def logon(self, time, source, target, user, success=True):
        self._add(time, source, target, 445, username=user, domainname="CORP", success=success)

    def lease(self, time, mac, address):
        self.rows.append(
            {"ts": START + time, "mac": mac, "assigned_addr": address, "msg_types": ["ACK"]}
        )

    def browsing(self, day=0):
        """Twenty hosts visit ten sites for eight hours."""
        random = np.random.default_rng(day)
        for host, site in random.integers([11, 1], [31, 11], (200, 2)).tolist():
            time = day * 86_400 + random.uniform(0, 8 * 3600)
            self.visit(time, f"10.0.0.{host}", f"www.site{site}.com", f"203.0.113.{site}")
        return self

    def text(self):
        return "".join(json.dumps(row) + "\n" for row in self.rows)


def beats(start, count=30, period=120, jitter=0.25):
    gaps = period * np.random.default_rng(count).uniform(1 - jitter, 1 + jitter, count)
    return (start + gaps.cumsum()).tolist()


def windows_event(number, second, computer="SRV1.corp.example", **fields):
    data = "".join(f"<Data Name='{name}'>{value}</Data>" for name, value in fields.items())
    time = f"2026-01-05T10:00:{second:02}.1234567"
    return _EVENT.format(number=number, time=time, computer=computer, data=data)
