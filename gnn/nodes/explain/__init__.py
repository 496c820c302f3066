"""Why an entity has its score."""
