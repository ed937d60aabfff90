"""Facts about a graph that passes and the page rest on. None of them changes it."""
