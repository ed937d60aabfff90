"""The commands of `jitscope`, one a module, and what they print."""
