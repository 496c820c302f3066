"""Each module measures one topic beside its peers: `python -m benchmarks.TOPIC`."""
