"""Trying a request again after a failure that may pass."""

import http.client
from collections.abc import Callable

import tenacity

NETWORK_ERRORS = (OSError, http.client.HTTPException)
# The seconds before each further attempt, unless the server asks for others.
PAUSES = (0.5, 2, 8)
MAX_PAUSE = 60


def retried[Result](
    attempt: Callable[[], Result], may_pass: Callable[[BaseException], bool]
) -> Result:
    """Call `attempt` until it succeeds. The last error is raised as it is."""
    return tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(NETWORK_ERRORS)
        & tenacity.retry_if_exception(may_pass),
        stop=tenacity.stop_after_attempt(len(PAUSES) + 1),
        wait=_pause,
        reraise=True,
    )(attempt)


def _pause(state: tenacity.RetryCallState) -> float:
    headers = getattr(state.outcome and state.outcome.exception(), "headers", None) or {}
    asked = headers.get("Retry-After", "")
    usual = PAUSES[min(state.attempt_number, len(PAUSES)) - 1]
    return min(int(asked), MAX_PAUSE) if asked.isdigit() else usual
