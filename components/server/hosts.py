"""Which host names the server answers to, and its address behind JupyterHub's proxy."""

import contextlib
import ipaddress
import os
import socket
import urllib.parse
from collections.abc import Collection


def is_trusted(header: str, names: Collection[str], local: bool) -> bool:
    """Another site can point a name of its own at this address, so names must be known.

    A header that only a proxy should send proves nothing, since that site could send it too.
    """
    name = name_in(header)
    if name and name in {"localhost", *map(name_in, (*names, *_hub_addresses()))}:
        return True
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(name).is_loopback or not local
    machine = socket.gethostname().lower()
    return not local and name in (machine, f"{machine}.local", socket.getfqdn().lower())


def refusal(header: str) -> str:
    name = name_in(header)
    return (
        f"jitscope does not answer to the host name '{name}'. If that is your proxy's, start it "
        f"with --allow-host {name}, or call show() with allow_hosts=['{name}']."
    )


def name_in(address: str) -> str:
    """The host name of a URL, or of `name:port`; empty if there is none."""
    try:
        return urllib.parse.urlsplit(address if "//" in address else f"//{address}").hostname or ""
    except ValueError:
        return ""


def path_in_hub(port: int) -> str | None:
    """Where `jupyter-server-proxy` shows a port, if this process runs in JupyterHub."""
    return f"{hub_prefix()}proxy/{port}/" if hub_prefix() else None


def hub_prefix() -> str:
    return os.environ.get("JUPYTERHUB_SERVICE_PREFIX", "")


def _hub_addresses() -> list[str]:
    return [os.environ.get(name, "") for name in ("JUPYTERHUB_PUBLIC_URL", "JUPYTERHUB_HOST")]
