"""The open documents, and the work that goes on for them in threads."""
