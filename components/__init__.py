"""The page: its server, the open documents, and in `panels/` one Dash panel a module."""

from pathlib import Path

ASSETS = Path(__file__).resolve().parents[1] / "assets"
OPENS_PATHS = "JITSCOPE_OPENS_PATHS"
"""The key in Flask's config that says whether the server's own files may be opened."""
