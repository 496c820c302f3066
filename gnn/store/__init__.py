"""The only access to the database: reading the graph and the runs, and publishing."""
