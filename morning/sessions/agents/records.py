"""Decodes a transcript's JSON Lines records, in which any field may be missing or have an unexpected type."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any, BinaryIO, TypedDict, cast
lazy import json
lazy from compression import zstd

from msgspec import DecodeError
from msgspec.json import Decoder

from morning.core.text import replace_surrogates

type Record = dict[str, Any]

MAX_LINE_BYTES = 32_000_000
READ_BUFFER_BYTES = 1 << 20
# The decompressor allocates the window that a file declares. 8 MiB covers zstd's levels 1 to 19.
_MAX_WINDOW_LOG = 23


class _RecordHeader(TypedDict, total=False):
    type: Any
    uuid: Any
    cwd: Any


_RECORD_DECODER = Decoder(dict[str, Any])
_HEADER_DECODER = Decoder(_RecordHeader)


@contextmanager
def open_transcript(path: str) -> Iterator[BinaryIO]:
    """Open `path`, which may be compressed. Invalid compressed data raises `OSError`, like any unreadable file."""
    if not path.endswith(".zst"):
        with open(path, "rb", buffering=READ_BUFFER_BYTES) as stream:
            yield stream
        return
    try:
        with zstd.open(path, options={zstd.DecompressionParameter.window_log_max: _MAX_WINDOW_LOG}) as decompressed:
            yield cast(BinaryIO, decompressed)
    except (zstd.ZstdError, EOFError) as error:
        raise OSError("It is not valid Zstandard data, or its window exceeds the limit of 8 MiB") from error


def read_lines(stream: BinaryIO) -> Iterator[bytes]:
    """Yield the lines of `stream`, split at newline bytes only. A line over `MAX_LINE_BYTES` is yielded as empty."""
    while line := stream.readline(MAX_LINE_BYTES + 1):
        if len(line) > MAX_LINE_BYTES:
            while line and not line.endswith(b"\n"):
                line = stream.readline(READ_BUFFER_BYTES)
            line = b""
        yield line
        del line  # Otherwise it stays in memory while the next is read.


def decode_record(line: bytes, *, header_only: bool = False) -> Record:
    """Return the JSON object in `line`, or an empty record if it is invalid or partly written."""
    decoder: Decoder[Any] = _HEADER_DECODER if header_only else _RECORD_DECODER
    try:
        try:
            record: Record = decoder.decode(line)
        except DecodeError, UnicodeError:
            # Claude Code cuts long strings inside surrogate pairs, which `json` accepts and msgspec does not.
            repaired = json.dumps(json.loads(line.decode("utf-8-sig", errors="replace")), ensure_ascii=False)
            record = decoder.decode(replace_surrogates(repaired))
    except ValueError, DecodeError, RecursionError:
        return {}
    return record


def get_string(record: Record, name: str) -> str:
    value = record.get(name)
    return value if isinstance(value, str) else ""


def get_object(record: Record, name: str) -> Record:
    value = record.get(name)
    return value if isinstance(value, dict) else {}


def filter_json_objects(value: object) -> list[Record]:
    """Return the JSON objects in `value`, if it is a list."""
    return [element for element in value if isinstance(element, dict)] if isinstance(value, list) else []


def parse_timestamp(record: Record) -> float:
    """Return the timestamp of `record` in epoch seconds, or 0 if it has no valid one."""
    try:
        return datetime.fromisoformat(get_string(record, "timestamp")).timestamp()
    except ValueError, OverflowError:
        return 0


def get_content_blocks(content: object) -> list[Record]:
    return [{"text": content}] if isinstance(content, str) else filter_json_objects(content)


def join_text_blocks(content: object) -> str:
    return "\n".join(filter(None, (get_string(block, "text") for block in get_content_blocks(content)))).strip()
