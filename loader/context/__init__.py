"""Loading logs of names, logons and leases: the context in which flows are judged."""
