"""Arrays in, predictions out. `workflow` is the place to start reading."""
