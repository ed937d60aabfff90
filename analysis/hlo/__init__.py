"""What can be said of HLO: its counts, and which instruction became which."""
