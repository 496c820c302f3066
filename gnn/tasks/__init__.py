"""One module per task, each with the same `train` and `score`."""
