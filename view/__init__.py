"""From a graph to a picture: grouping, diff, layout, SVG and charts."""
