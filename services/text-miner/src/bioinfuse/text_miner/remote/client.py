"""An HTTP client for public services, with a shared rate limit and retries."""

import re
from collections.abc import Callable
from typing import Any, Self

import httpx
from pydantic import Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict
from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from bioinfuse.shared.errors import UserFacingError
from bioinfuse.text_miner.remote.rate_limit import RateLimiter

MAX_ATTEMPTS = 7
MAX_ERROR_CHARACTERS = 300
MAX_QUERY_CHARACTERS = 1000  # a longer query string is sent as a POST body
MAX_RETRY_SECONDS = 120
INTERVAL_MARGIN = 1.1  # network jitter can shorten the interval between requests at the server


class RemoteSettings(BaseSettings):
    """Set by the operator, as `BIOINFUSE_<NAME>`. A job cannot override them."""

    model_config = SettingsConfigDict(env_prefix="BIOINFUSE_", env_ignore_empty=True, frozen=True)

    eutils_url: str = "https://eutils.ncbi.nlm.nih.gov/entrez/eutils"
    pubtator_url: str = "https://www.ncbi.nlm.nih.gov/research/pubtator3-api"
    kegg_url: str = "https://rest.kegg.jp"
    ncbi_api_key: SecretStr | None = None
    ncbi_email: str | None = None  # the contact address that NCBI asks E-utilities' clients for
    retry_seconds: float = Field(default=1, ge=0)  # the initial delay of the exponential backoff


class MalformedResponseError(Exception):
    """A response with a success status whose body is truncated or has the wrong format."""


def _describe_response(response: httpx.Response) -> str:
    """Return the status and the start of the service's own error text, without the API key."""
    text = " ".join(re.sub(r'<[^>]*>|[{}"]', " ", response.text[:5000]).split())
    if key := RemoteSettings().ncbi_api_key:
        text = text.replace(key.get_secret_value(), "***")
    return f"status {response.status_code}{': ' if text else ''}{text[:MAX_ERROR_CHARACTERS]}"


class _RetryableStatusError(Exception):
    def __init__(self, response: httpx.Response) -> None:
        super().__init__(_describe_response(response))
        header = response.headers.get("retry-after", "")
        self.retry_after = int(header) if header.isdecimal() else 0


_RETRYABLE_ERRORS = (httpx.RequestError, MalformedResponseError, _RetryableStatusError)


class ServiceClient:
    def __init__(
        self, name: str, url: str, requests_per_second: float, retry_statuses: tuple[int, ...] = ()
    ) -> None:
        """`retry_statuses` are those, beside 429 and 5xx, with which the service signals a temporary
        fault.
        """
        self.name = name
        self._retry_statuses = (429, *retry_statuses)
        self._rate_limiter = RateLimiter(name, INTERVAL_MARGIN / requests_per_second)
        self._http = httpx.Client(base_url=url, timeout=120, headers={"User-Agent": "bioinfuse"})
        self._backoff = wait_exponential(multiplier=RemoteSettings().retry_seconds)
        self._retry = Retrying(
            retry=retry_if_exception_type(_RETRYABLE_ERRORS),
            stop=stop_after_attempt(MAX_ATTEMPTS),
            wait=self._compute_retry_delay,
            reraise=True,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def get[T](
        self,
        path: str,
        parse_body: Callable[[bytes], T],
        is_missing: Callable[[httpx.Response], bool] = lambda response: False,
        **query: Any,
    ) -> T | None:
        """Return `parse_body(body)`, or None if `is_missing`. Errors omit the URL and its API key."""

        def send_request() -> T | None:
            self._rate_limiter.acquire()
            if "term" in query and len(str(httpx.QueryParams(query))) > MAX_QUERY_CHARACTERS:
                response = self._http.post(path, data=query)
            else:
                response = self._http.get(path, params=query or None)
            if is_missing(response):
                return None
            if response.is_success:
                return parse_body(response.content)
            if response.status_code in self._retry_statuses or response.is_server_error:
                raise _RetryableStatusError(response)
            raise UserFacingError(f"{self.name} refused a request ({_describe_response(response)}).")

        try:
            return self._retry(send_request)
        except _RETRYABLE_ERRORS as error:
            cause = str(error) or type(error).__name__
            raise UserFacingError(
                f"{self.name} failed {MAX_ATTEMPTS} consecutive attempts ({cause}). Retry the job later."
            ) from None

    def _compute_retry_delay(self, state: RetryCallState) -> float:
        error = state.outcome.exception() if state.outcome else None
        retry_after = error.retry_after if isinstance(error, _RetryableStatusError) else 0
        return min(max(self._backoff(state), retry_after), MAX_RETRY_SECONDS)
