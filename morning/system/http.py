"""Fetches URLs concurrently, each under a timeout and a size limit. No error quotes a URL, which may hold a secret."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from http import HTTPStatus

import anyio
import httpx2
from msgspec import Struct

from morning import __version__
from morning.core.errors import MorningError

MAX_RESPONSE_BYTES = 20_000_000  # After decompression.
_REQUEST_TIMEOUT_SECONDS = 20  # For one URL, including its redirects and its body.
_CONNECT_TIMEOUT_SECONDS = 5
_MAX_REDIRECTS = 5
_MAX_REQUESTS_PER_HOST = 6
_MAX_CONCURRENT_REQUESTS = 50
_MAX_PORT = 65535
# In seconds. A scheduled run often starts just after wake, before the network is up.
_SCHEDULED_RETRY_DELAYS = (1, 2, 4, 8)
_INTERACTIVE_RETRY_DELAYS = (0.5, 1)
_TRANSIENT_RETRY_DELAYS = (0.5, 2)  # A longer Retry-After takes precedence.
_TRANSIENT_STATUSES = frozenset({408, 429, 500, 502, 503, 504})


class CacheValidators(Struct, frozen=True, omit_defaults=True):
    etag: str = ""
    last_modified: str = ""


@dataclass(frozen=True)
class HttpResponse:
    url: str  # After redirects.
    body: bytes
    content_type: str
    validators: CacheValidators


class UnreachableError(MorningError):
    """No connection was made, so the cause may be the local network."""


class _TransientError(MorningError):
    """The server was busy or closed the connection, so the same request may succeed after `retry_after` seconds."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


type ResponseHandler = Callable[[str, HttpResponse], None]


def fetch_urls(
    validators_by_url: Mapping[str, CacheValidators],
    on_response: ResponseHandler,
    *,
    timeout: float = 60,
    is_scheduled: bool = False,
) -> dict[str, MorningError]:
    """Call `on_response` with each URL that has changed and its response, within `timeout` seconds in total.

    Return the error of each URL that failed, including a `MorningError` that `on_response` raised.
    """
    fetcher = _Fetcher(validators_by_url, on_response)
    anyio.run(
        fetcher.fetch_with_retries, timeout, _SCHEDULED_RETRY_DELAYS if is_scheduled else _INTERACTIVE_RETRY_DELAYS
    )
    return fetcher.errors


def is_offline(urls: Iterable[str], errors: Mapping[str, MorningError]) -> bool:
    """Return whether `errors` holds a connection failure for every one of `urls`."""
    return all(isinstance(errors.get(url), UnreachableError) for url in urls)


class _Fetcher:
    def __init__(self, validators_by_url: Mapping[str, CacheValidators], on_response: ResponseHandler) -> None:
        self._validators_by_url, self._on_response = validators_by_url, on_response
        self._host_semaphores = defaultdict[str, anyio.Semaphore](lambda: anyio.Semaphore(_MAX_REQUESTS_PER_HOST))
        self._total_semaphore = anyio.Semaphore(_MAX_CONCURRENT_REQUESTS)
        # Until a URL succeeds, its entry is the error to report if the total timeout expires at that point.
        not_started = MorningError("The source timed out before this request started.", "Raise source_timeout.")
        self.errors = dict.fromkeys(validators_by_url, not_started)

    async def fetch_with_retries(self, timeout: float, retry_delays: Iterable[float]) -> None:
        """Fetch every URL. Retry connection failures after each of `retry_delays` while offline, otherwise once."""
        async with _create_client() as client:
            with anyio.move_on_after(timeout):
                await self._fetch_concurrently(client, self._validators_by_url)
                for delay in retry_delays:
                    unreachable_urls = [
                        url for url, error in self.errors.items() if isinstance(error, UnreachableError)
                    ]
                    if not unreachable_urls:
                        return
                    was_offline = is_offline(self._validators_by_url, self.errors)
                    if was_offline:
                        await anyio.sleep(delay)
                    await self._fetch_concurrently(client, unreachable_urls)
                    if not was_offline:
                        return

    async def _fetch_concurrently(self, client: httpx2.AsyncClient, urls: Iterable[str]) -> None:
        async with anyio.create_task_group() as task_group:
            for url in urls:
                task_group.start_soon(self._fetch_with_backoff, client, url)

    async def _fetch_with_backoff(self, client: httpx2.AsyncClient, url: str) -> None:
        """Fetch `url`, and retry a transient error unless the delay would outlast the total timeout."""
        await self._fetch_url(client, url)
        for min_delay in _TRANSIENT_RETRY_DELAYS:
            if not isinstance(error := self.errors.get(url), _TransientError):
                return
            retry_at = anyio.current_time() + max(min_delay, error.retry_after)
            if retry_at >= anyio.current_effective_deadline():
                return
            await anyio.sleep_until(retry_at)
            await self._fetch_url(client, url)

    async def _fetch_url(self, client: httpx2.AsyncClient, url: str) -> None:
        try:
            async with self._host_semaphores[_validate_url(url).host], self._total_semaphore:
                self.errors[url] = MorningError("The server was too slow to respond within source_timeout.")
                with anyio.fail_after(_REQUEST_TIMEOUT_SECONDS):
                    response = await _send_request(client, url, self._validators_by_url[url])
                if response:
                    self._on_response(url, response)
            del self.errors[url]
        except TimeoutError:
            self.errors[url] = MorningError(f"The request timed out after {_REQUEST_TIMEOUT_SECONDS} s.")
        except MorningError as error:
            self.errors[url] = error.with_traceback(None)  # The traceback would keep the body in memory.


def _create_client() -> httpx2.AsyncClient:
    for name in ("all_proxy", "ALL_PROXY"):
        # GNOME exports socks://, for which httpx2 refuses to create a client even if https_proxy is set.
        if os.environ.get(name, "").startswith("socks://"):
            os.environ[name] = os.environ[name].replace("socks", "socks5", 1)
    try:
        return httpx2.AsyncClient(
            # Some Microsoft 365 calendars answer 500 unless it starts like a browser's.
            headers={"User-Agent": f"Mozilla/5.0 (compatible; morning-briefing/{__version__})"},
            timeout=httpx2.Timeout(None, connect=_CONNECT_TIMEOUT_SECONDS),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=0),
        )
    except (ValueError, httpx2.InvalidURL) as error:
        raise MorningError(
            "The proxy in the environment cannot be used.", "Use an http:// or socks5:// proxy."
        ) from error


def _validate_url(url: str) -> httpx2.URL:
    with suppress(httpx2.InvalidURL, ValueError):
        parsed = httpx2.URL(url)
        if parsed.scheme in ("http", "https") and parsed.host and 0 <= (parsed.port or 0) <= _MAX_PORT:
            return parsed
    raise MorningError("The URL is not supported: only http and https URLs are fetched.")


async def _send_request(client: httpx2.AsyncClient, url: str, validators: CacheValidators) -> HttpResponse | None:
    """Return the response to a conditional GET of `url`, or None if `validators` are still current."""
    conditions = {"If-None-Match": validators.etag, "If-Modified-Since": validators.last_modified}
    headers = {name: value for name, value in conditions.items() if value and value.isascii()}
    request = client.build_request("GET", url, headers=headers)
    try:
        return await _follow_redirects(client, request)
    except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
        if "certificate" in str(error).lower():
            hint = "Check the clock and the system's certificates."
            raise MorningError("The server's certificate is not trusted.", hint) from None
        raise UnreachableError("The connection failed.") from None
    except (httpx2.ReadError, httpx2.RemoteProtocolError) as error:
        raise _TransientError(f"The response was invalid ({type(error).__name__}).") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError) as error:
        raise MorningError(f"The response was invalid ({type(error).__name__}).") from None


async def _follow_redirects(client: httpx2.AsyncClient, request: httpx2.Request) -> HttpResponse | None:
    """Send `request` and follow its redirects. httpx2's own option would read their bodies with no size limit."""
    for _ in range(_MAX_REDIRECTS + 1):
        response = await client.send(request, stream=True)
        try:
            if not response.next_request:
                return await _read_response(response)
            request = response.next_request
            _validate_url(str(request.url))
        finally:
            await response.aclose()
    raise MorningError(f"The server redirected more than {_MAX_REDIRECTS} times.")


def _parse_retry_after(value: str) -> float:
    """Return the delay in seconds that `value` gives as a number or an HTTP date, or 0 if it is invalid."""
    with suppress(ValueError, OverflowError):
        fields = parsedate_tz(value)
        return mktime_tz(fields) - time.time() if fields else float(value)
    return 0


async def _read_response(response: httpx2.Response) -> HttpResponse | None:
    if response.status_code == HTTPStatus.NOT_MODIFIED:
        return None
    if response.status_code != HTTPStatus.OK:
        message = f"The server responded with status {response.status_code}."
        if response.status_code in _TRANSIENT_STATUSES:
            raise _TransientError(message, _parse_retry_after(response.headers.get("retry-after", "")))
        raise MorningError(message)
    chunks, byte_count = [], 0
    async for chunk in response.aiter_bytes():
        chunks.append(chunk)
        byte_count += len(chunk)
        if byte_count > MAX_RESPONSE_BYTES:
            chunks.clear()
            raise MorningError(f"The response exceeds the limit of {MAX_RESPONSE_BYTES:,} bytes.")
    headers = response.headers
    validators = CacheValidators(headers.get("etag", ""), headers.get("last-modified", ""))
    url = str(response.url.copy_with(userinfo=b""))
    return HttpResponse(url, b"".join(chunks), headers.get("content-type", ""), validators)
