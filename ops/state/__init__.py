"""Variables, and the containers that loops use."""
