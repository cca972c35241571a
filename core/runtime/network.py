"""HTTP clients that use the environment's proxy for remote hosts, and never for this machine."""

from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import ip_address

import httpx
from memedesk.core.errors import UnavailableError

MAX_REDIRECTS = 20


def is_local_host(host: str) -> bool:
    """Includes 0.0.0.0 and `::`, which servers print as their address and which connect to loopback."""
    try:
        address = ip_address(host)
    except ValueError:
        return host.removesuffix(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified


def create_client(url: str, timeout: float) -> httpx.Client:
    """Return a client for the host of `url` only. Raise `UnavailableError` for an invalid proxy."""
    # An explicit transport ignores the proxy variables. `trust_env=False` would ignore SSL_CERT_FILE too.
    transport = httpx.HTTPTransport() if is_local_host(httpx.URL(url).host) else None
    try:
        return httpx.Client(transport=transport, timeout=timeout)
    except ValueError as error:
        raise UnavailableError(f"HTTP_PROXY, HTTPS_PROXY or ALL_PROXY is invalid: {error}") from error


@contextmanager
def open_download(url: str, headers: dict[str, str], timeout: float) -> Iterator[httpx.Response]:
    """Streams a GET. Each redirect gets its own client, as it may lead to or from this machine."""
    for _ in range(MAX_REDIRECTS + 1):
        with create_client(url, timeout) as client, client.stream("GET", url, headers=headers) as response:
            if response.next_request is None:
                yield response
                return
            url = str(response.next_request.url)
    raise httpx.TooManyRedirects(f"More than {MAX_REDIRECTS} redirects.")
