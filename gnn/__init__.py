"""Arrays in, predictions out. Only `pull` and `publish` reach the database."""
