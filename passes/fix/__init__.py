"""jitscope's own passes, which make a graph recompile less."""
