import threading
import time
from email.utils import formatdate

from morning.system.http import CacheValidators, fetch_urls


def test_transient_errors_are_retried_within_timeout(web, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    failures_by_path = {
        "/unavailable": (503, "invalid"),
        "/seconds": (429, "1"),
        "/date": (429, formatdate(time.time() + 3, usegmt=True)),
        "/closed": None,
        "/too-late": (429, "3600"),
        "/missing": (404, "1"),
    }
    failed_at, retry_delays = {}, {}

    def fail_once(request):
        failed_at[request.path], web.pages[request.path] = time.monotonic(), "content"
        if failure := failures_by_path[request.path]:
            request.send_response(failure[0])
            request.send_header("Retry-After", failure[1])
            request.end_headers()

    def record_delay(url, response):
        path = url.removeprefix(web.url)
        retry_delays[path] = time.monotonic() - failed_at[path]

    urls = [*(web.add_route(path, fail_once) for path in failures_by_path), web.add_route("/down", (503, {}, ""))]
    errors = fetch_urls(dict.fromkeys(urls, CacheValidators()), record_delay, timeout=30)
    assert set(retry_delays) == {"/unavailable", "/seconds", "/date", "/closed"}
    assert retry_delays["/seconds"] >= 1
    assert [error.message[-4:] for error in errors.values()] == ["429.", "404.", "503."]
    assert [path for path, _ in web.requests].count("/down") == 3


def test_concurrent_connections_per_host_are_limited(user, web):
    active_requests = set()
    concurrency_samples = []
    lock = threading.Lock()

    def send_delayed_404(request):
        with lock:
            active_requests.add(request)
            concurrency_samples.append(len(active_requests))
        time.sleep(0.1)
        active_requests.remove(request)
        request.send_error(404)

    user.configure(news={"feeds": [web.add_route(f"/{number}", send_delayed_404) for number in range(20)]})
    user.collect_source("news")
    assert len(concurrency_samples) == 20
    assert max(concurrency_samples) <= 6
