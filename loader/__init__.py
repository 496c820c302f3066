"""Files in, a checked graph out: readers, the spool, the one writer, and the simulator."""
