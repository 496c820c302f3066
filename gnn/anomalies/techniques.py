"""The techniques of MITRE ATT&CK that each signal points to."""

from gnn.anomalies.findings import Finding

_OF_SIGNAL = {
    "scan": "T1046",  # network service discovery
    "probe": "T1046",
    "hammering": "T1110",  # brute force
    "guessing": "T1110.001",
    "spraying": "T1110.003",
    "beacon": "T1071",  # application layer protocol
    "long-connection": "T1071",
    "tunnel": "T1071.004",
    "dga": "T1568.002",
    "lateral": "T1021",  # remote services
    "hop": "T1021",
    "sweep": "T1018",  # remote system discovery
    "upload": "T1048",  # exfiltration over an alternative protocol
}
# Sub-techniques, by port.
_BY_PORT = {
    "T1071": {80: ".001", 443: ".001", 8080: ".001", 8443: ".001", 53: ".004"},
    "T1021": {3389: ".001", 139: ".002", 445: ".002", 135: ".003", 22: ".004", 5900: ".005"}
    | {5985: ".006", 5986: ".006"},
}
_SCANNING_FROM_OUTSIDE = "T1595"


def techniques(findings: list[Finding], is_internal: bool) -> list[str]:
    found = set()
    for finding in findings:
        if finding.signal in ("scan", "probe") and not is_internal:
            found.add(_SCANNING_FROM_OUTSIDE)
        elif technique := _OF_SIGNAL.get(finding.signal):
            found.add(technique + _BY_PORT.get(technique, {}).get(finding.port, ""))
    return sorted(found)
