"""Ops that make tensors, read their shapes or rearrange their elements."""
