"""Has Dash serve a React on which Mantine renders, which its default, React 18, is not.

Dash's one public means, the variable `REACT_VERSION`, does not serve: it is read only as Dash is
imported, which a notebook may have done already, it must name the exact release that this Dash
bundles, and it prints a warning on standard output.
"""

import dash

_LEAST_MAJOR = 19


def use_recent_react() -> None:
    """A Dash that offers no such choice keeps its own React."""
    renderer = getattr(dash, "_dash_renderer", None)
    choose = getattr(renderer, "_set_react_version", None)
    bundled = getattr(renderer, "_available_react_versions", ())
    recent = [version for version in bundled if int(version.partition(".")[0]) >= _LEAST_MAJOR]
    if choose and recent:
        choose(min(recent))
