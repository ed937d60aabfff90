import contextlib
import http.client
import mimetypes
import socket
import subprocess
import sys
import urllib.parse

import pytest

import jitscope
from jitscope.components.documents.recipes import Provenance, Recipe
from jitscope.components.documents.registry import documents
from jitscope.components.server.canvas_routes import Home
from jitscope.components.server.site import Server, create_site, serve
from jitscope.formats import Selection
from jitscope.graph import JitscopeError
from jitscope.passes import PassChoice


def client(host="127.0.0.1", local=True, allow_hosts=()):
    home = Home()
    home.set(documents.get("demo:moving-window"))
    return create_site(home, host, local, allow_hosts).test_client()


@pytest.mark.parametrize(
    ("header", "local", "status"),
    [
        ("127.0.0.1:8050", True, 200),
        ("localhost:8050", True, 200),
        ("[::1]:8050", True, 200),
        ("192.0.2.7:8050", True, 400),
        ("192.0.2.7:8050", False, 200),
        ("other.example", True, 400),
        ("other.example", False, 400),
    ],
)
def test_only_known_host_names_are_answered(header, local, status):
    site = client("127.0.0.1" if local else "0.0.0.0", local)
    assert site.post("/canvas/text", json={}, headers={"Host": header}).status_code == status


def test_a_proxys_headers_earn_no_trust():
    headers = {"Host": "other.example", "X-Forwarded-Prefix": "/a", "X-Forwarded-Host": "localhost"}
    assert client().post("/canvas/text", json={}, headers=headers).status_code == 400
    named = client(allow_hosts=["https://Other.example:443/"])
    assert named.post("/canvas/text", json={}, headers=headers).status_code == 200


@pytest.mark.parametrize(
    ("server", "opens"),
    [({}, True), ({"local": False}, False), ({"allow_hosts": ["proxy.example"]}, False)],
)
def test_a_link_makes_only_a_private_server_read_a_file(tmp_path, server, opens):
    (tmp_path / "a.graph").write_text("x = Const(1)")
    state = {"document": Recipe(Provenance.of(tmp_path / "a.graph")).key}
    answer = client(**server).post("/canvas/picture", json={"state": state}).json
    assert "panes" in answer if opens else "This server is shared" in answer["error"]


def test_scripts_keep_their_type_whatever_the_system_says():
    mimetypes.add_type("text/plain", ".js")
    with client().get("/assets/canvas/main.js") as answer:
        assert answer.mimetype == "text/javascript"


def test_a_taken_port_is_named_with_the_way_out():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(JitscopeError, match=f"Port {port} is taken.*--port"):
            serve(None, Selection(), PassChoice(), port=port, open_browser=False)


def test_a_closed_server_frees_its_port():
    server = Server()
    port = int(server.url.rpartition(":")[2].strip("/"))
    server.close()
    server.wait()
    with contextlib.closing(Server(port=port)) as again:
        assert again.url == server.url


def test_closing_ends_the_open_connections_and_writes_to_no_other_file(tmp_path):
    page = jitscope.show("demo:moving-window", wait=False)
    connection = http.client.HTTPConnection(urllib.parse.urlsplit(page.url).netloc, timeout=60)
    connection.request("GET", "/assets/page.css")
    assert connection.getresponse().read()
    page.close()
    with contextlib.ExitStack() as stack:
        for number in range(8):  # They get the descriptors that the server has given up.
            stack.enter_context((tmp_path / str(number)).open("wb"))
        with pytest.raises(ConnectionError):
            connection.request("GET", "/assets/page.css")
            connection.getresponse()
    assert {path.read_bytes() for path in tmp_path.iterdir()} == {b""}


def test_a_link_to_a_forgotten_document_gives_a_message():
    answer = client().post("/canvas/picture", json={"state": {"document": "gone"}}).json
    assert "no longer open" in answer["error"]


def test_the_first_picture_waits_for_no_pass_and_no_heavy_import():
    script = """
import sys
from jitscope.components.server.site import Home, create_site, documents
home = Home()
home.set(documents.get("demo:nested-loops"))
client = create_site(home, "127.0.0.1", True).test_client()
assert b'id="canvas"' in next(client.get("/", buffered=False).iter_encoded())
assert "<text" in client.post("/canvas/picture", json={"hurry": "first"}).json["panes"][0]
heavy = {"dash", "plotly", "jax", "networkx", "pygraphviz", "jitscope.ops"}
print(len(home.document().stages()), *heavy & sys.modules.keys())
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.split() == ["1"], done.stderr
