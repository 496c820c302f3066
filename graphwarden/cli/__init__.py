"""The `graphwarden` command."""
