"""What is known of an entity: its profile, its neighbours' profiles, and the threats nearby."""
