"""Places boxes and routes the arcs between them. It knows nothing of graphs or of SVG."""

from .arrange import arrange
from .engine import engine
from .geometry import Arc, Box, Placement, Point, Rect, Route

__all__ = ["Arc", "Box", "Placement", "Point", "Rect", "Route", "arrange", "engine"]
