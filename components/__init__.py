"""The page: its server, the open documents, and in `panels/` one Dash panel a module."""

from pathlib import Path

ASSETS = Path(__file__).resolve().parents[1] / "assets"
