"""Serve feeds from a separate process, each on its own loopback address, with a fixed latency."""

import asyncio
import multiprocessing
import random
import resource
from contextlib import contextmanager, suppress
from email.utils import formatdate

from inputs import DAY, HOUR, NOW, generate_text

LATENCY_SECONDS = 0.15


def build_feed(feed_index, entry_count, interval, is_updated):
    """Build 2 KB entries, `interval` seconds apart, ending yesterday. `is_updated` adds four newer entries."""
    items = []
    for index in range(-4 if is_updated else 0, entry_count):
        rng = random.Random(f"{feed_index} {index}")
        published_at = NOW - DAY - HOUR - index * (interval if index > 0 else 5 * HOUR)
        url = f"https://site{feed_index}.test/{index}"
        body = "".join(f"<p>{generate_text(rng, 70)} <a href='/{index}'>more</a></p>" for _ in range(4))
        items.append(
            f"<item><title>{generate_text(rng, 8)}</title><link>{url}</link>"
            f"<guid>{url}</guid><pubDate>{formatdate(published_at, usegmt=True)}</pubDate>"
            f"<description><![CDATA[{body}]]></description></item>\n"
        )
    header = f'<?xml version="1.0" encoding="utf-8"?>\n<rss version="2.0"><channel><title>Feed {feed_index}</title>\n'
    return f"{header}{''.join(items)}</channel></rss>".encode()


async def _run_servers(feed_count, entry_count, interval, is_next_day, response_count, url_queue):
    async def start_server(feed_index):
        versions = [build_feed(feed_index, entry_count, interval, is_updated=False)]
        if feed_index % 10 == 0:
            versions.append(build_feed(feed_index, entry_count, interval, is_updated=True))

        async def handle_request(reader, writer):
            with suppress(ConnectionError, asyncio.IncompleteReadError):
                request = await reader.readuntil(b"\r\n\r\n")
                await asyncio.sleep(LATENCY_SECONDS)
                body = versions[-1 if is_next_day.value else 0]
                etag = f'"{len(body)}"'
                status, body = ("304 Not Modified", b"") if etag.encode() in request else ("200 OK", body)
                headers = f"ETag: {etag}\r\nContent-Length: {len(body)}\r\nConnection: close\r\n"
                response_count.value += 1
                writer.write(f"HTTP/1.1 {status}\r\n{headers}\r\n".encode() + body)
                await writer.drain()
            writer.close()

        server = await asyncio.start_server(handle_request, f"127.0.{1 + feed_index // 250}.{1 + feed_index % 250}", 0)
        return "http://{}:{}/feed.xml".format(*server.sockets[0].getsockname())

    resource.setrlimit(resource.RLIMIT_NOFILE, (4096, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    url_queue.put([await start_server(feed_index) for feed_index in range(feed_count)])
    await asyncio.Event().wait()


class FeedServerState:
    """State shared with the server process. While `is_next_day` is true, every tenth feed has new entries."""

    def __init__(self):
        self.is_next_day = multiprocessing.Value("b", True)
        self.response_count = multiprocessing.Value("i", 0)
        self.urls = []


@contextmanager
def serve_feeds(user, feed_count, entry_count=100, interval=6 * HOUR):
    state = FeedServerState()
    context = multiprocessing.get_context("fork")
    url_queue = context.Queue()
    arguments = (feed_count, entry_count, interval, state.is_next_day, state.response_count, url_queue)
    process = context.Process(target=lambda: asyncio.run(_run_servers(*arguments)), daemon=True)
    process.start()
    state.urls = url_queue.get()
    user.configure(news={"feeds": state.urls})
    user.write_file("urls", "\n".join(state.urls) + "\n")
    try:
        yield state
    finally:
        process.terminate()
