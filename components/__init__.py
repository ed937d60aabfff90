"""The page: one Dash panel a module."""
