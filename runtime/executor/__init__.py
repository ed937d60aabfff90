"""The host executor, which runs frames, dead tensors and functions node by node."""
