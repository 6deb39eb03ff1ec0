"""HTTP requests to the gateway. Idempotent ones are retried, and problem documents become exceptions."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import httpx
import tenacity

from bioinfuse.client.errors import BioinfuseError, Refused, Unavailable

RETRY_SECONDS = 3.0


def retry_while_unavailable[T](action: Callable[[], T], timeout: float) -> T:
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(Unavailable),
        wait=tenacity.wait_exponential(multiplier=0.1, max=2),
        stop=tenacity.stop_before_delay(timeout),
        reraise=True,
    )
    return retrying(action)


class Http:
    def __init__(self, url: str, key: str | None, *, embedded: bool = False) -> None:
        if not url.startswith(("http://", "https://")):
            raise Refused(f"The gateway's address must start with http:// or https://, and is {url!r}.")
        if key and not (key.isascii() and key.isprintable()):
            raise Refused(
                "The API key holds a character that is not printable ASCII. Check BIOINFUSE_API_KEY."
            )
        try:
            httpx.URL(url)
        except httpx.InvalidURL as error:
            raise Refused(f"The gateway's address, {url!r}, is not valid: {error}") from None
        self.url, self.embedded = url, embedded
        self._client = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=httpx.Timeout(600, connect=10),
            trust_env=not embedded,  # never proxy requests to the in-process gateway
            verify=url.startswith("https://"),  # loading certificates takes longer than most requests
        )

    @contextmanager
    def stream(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        try:
            with self._client.stream(method, path, **options) as response:
                if not response.is_success:
                    response.read()
                    raise _parse_problem(response)
                yield response
        except httpx.TransportError as error:
            raise Unavailable(
                f"Cannot reach the gateway at {self.url}: {error or type(error).__name__}"
            ) from None

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        with self.stream(method, path, **options) as response:
            response.read()
            return response

    def json(self, method: str, path: str, **options: Any) -> Any:
        """Send an idempotent request, with retries, and decode its JSON response."""
        return retry_while_unavailable(lambda: self.request(method, path, **options), RETRY_SECONDS).json()

    def close(self) -> None:
        self._client.close()


def _parse_problem(response: httpx.Response) -> BioinfuseError:
    status, body = response.status_code, {}
    if response.headers.get("content-type", "").startswith("application/problem+json"):
        body = response.json()
    detail = body.get("detail", f"{response.url.host} answered {status} {response.reason_phrase}.")
    if status < 500:
        return Refused(detail, status, {error["field"]: error["message"] for error in body.get("errors", [])})
    return Unavailable(detail) if status in (502, 503, 504) else BioinfuseError(detail)
