import dash
import pytest
from dash import _dash_renderer

from jitscope.components.react import use_recent_react


def test_dash_serves_react_19():
    use_recent_react()
    app = dash.Dash(__name__)
    app.layout = dash.html.Div()
    page = app.server.test_client().get("/").text
    assert "deps/react@19." in page and "deps/react-dom@19." in page


@pytest.mark.parametrize(
    ("bundled", "chosen"),
    [({"18.3.1", "19.3.0", "20.0.0"}, ["19.3.0"]), ({"20.1.0"}, ["20.1.0"]), (None, [])],
)
def test_a_later_dash_may_bundle_other_releases(bundled, chosen, monkeypatch):
    calls = []
    monkeypatch.setattr(_dash_renderer, "_set_react_version", calls.append)
    monkeypatch.setattr(_dash_renderer, "_available_react_versions", bundled)
    if bundled is None:
        monkeypatch.delattr(_dash_renderer, "_available_react_versions")
    use_recent_react()
    assert calls == chosen
