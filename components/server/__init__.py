"""The HTTP server, and the routes that the canvas script calls."""
