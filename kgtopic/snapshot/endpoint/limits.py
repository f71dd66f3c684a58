"""What to tell the user of an endpoint whose limits are fixed, as those of dbpedia.org are."""

from kgtopic.errors import KgtopicError
from kgtopic.snapshot.endpoint.connection import Connection

ON_A_PUBLIC_ENDPOINT = (
    "On a public endpoint, `kgtopic sparql run QUERY --endpoint URL` works, with no --dump. "
    "To link posts or train, get a release with `kgtopic dump fetch` and leave out --endpoint."
)


def hopeless(endpoint: Connection, reason: str) -> KgtopicError:
    """The error for a graph whose names cannot be exported."""
    return KgtopicError(
        f"Linking needs a copy of the graph's names, which the limits of {endpoint} rule out: "
        f"{reason}. {ON_A_PUBLIC_ENDPOINT} On your own server, raise the limits on rows and time."
    )
