"""What recompiles and why, with advice, and the plan that fixes it."""
