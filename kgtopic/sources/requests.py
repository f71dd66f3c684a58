"""Requests to the servers that publish dumps."""

from collections.abc import Callable
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from kgtopic import __version__
from kgtopic.errors import KgtopicError
from kgtopic.retries import NETWORK_ERRORS, retried

TIMEOUT_SECONDS = 60
_LONGEST_LISTING = 64 << 20
# Wikimedia refuses a client that does not say what it is.
_AGENT = f"kgtopic/{__version__} (topic classification; downloads one dump file at a time)"


def opened(address: str, headers: dict[str, str]) -> Any:
    """The response to a GET."""
    if not address.startswith(("http://", "https://")):
        raise KgtopicError(f"The server lists the file {address}, which is no web address.")
    request = Request(address, headers={"User-Agent": _AGENT, **headers})
    return urlopen(request, timeout=TIMEOUT_SECONDS)


def _if_there[Result](attempt: Callable[[], Result], address: str) -> Result | None:
    """As `persisted`, but nothing if the server says that there is no such file."""

    def ask() -> Result | None:
        try:
            return attempt()
        except HTTPError as error:
            if error.code in (404, 410):
                return None
            raise

    return persisted(ask, address)


def content_at(address: str, content_type: str = "*/*") -> bytes | None:
    """A small file, if it is there."""

    def read() -> bytes:
        with opened(address, {"Accept": content_type}) as response:
            return response.read(_LONGEST_LISTING)

    return _if_there(read, address.partition("?")[0])


def headers_at(address: str) -> Any:
    """The headers of a file, if it is there. It asks for one byte: some servers refuse HEAD."""

    def ask() -> Any:
        with opened(address, {"Range": "bytes=0-0"}) as response:
            return response.headers

    return _if_there(ask, address)


def persisted[Result](attempt: Callable[[], Result], address: str) -> Result:
    """Try a request several times, and then fail with one message."""

    def may_pass(error: BaseException) -> bool:
        return not isinstance(error, HTTPError) or error.code >= 500 or error.code in (408, 429)

    try:
        return retried(attempt, may_pass)
    except NETWORK_ERRORS as error:
        reason = (
            f"HTTP {error.code}"
            if isinstance(error, HTTPError)
            else getattr(error, "reason", error)
        )
        raise KgtopicError(
            f"Cannot fetch {address}: {reason}. Run the command again to resume, or try another "
            "server with --mirror."
        ) from error
