"""The SVG of a drawing."""
