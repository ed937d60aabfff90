"""SavedModels, MetaGraphs and checkpoints: reading them, and writing a changed copy."""
