"""The names under which logs of names, logons and leases are stored.

They are the context of a network's flows, and no events: only the search for intrusions reads them.
"""

DOMAIN, USER, MACHINE, HOST = "Domain", "User", "Machine", "Host"
CONTEXT_KINDS = (DOMAIN, USER, MACHINE)

QUERIED, REQUESTED, LOGGED_ON, LEASED = "QUERIED", "REQUESTED", "LOGGED_ON", "LEASED"
RESOLVED_TO, CAME_FROM = "RESOLVED_TO", "CAME_FROM"  # derived from the others, for browsing
CONTEXT_TYPES = (QUERIED, REQUESTED, LOGGED_ON, LEASED, RESOLVED_TO, CAME_FROM)

DOMAIN_OF_ACCOUNT = r"^.*\\|[/@].*$"  # in CORP\ann, ann@corp.example and ann/CORP
