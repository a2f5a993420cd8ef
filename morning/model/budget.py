"""Encodes the data of a model request, and keeps it within a byte limit."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import msgspec

ENVELOPE_BYTES = 300  # Reserved in a request for the message prefix and the root keys.


def encode_prompt_data(data: object) -> str:
    """Return `data` as JSON with "@" escaped: the CLI attaches the file that " @path" names, even with no tools."""
    return msgspec.json.encode(data).decode().replace("@", r"\u0040")


def measure_prompt_bytes(element: object) -> int:
    """Return the encoded size of `element` in a JSON array, including its comma."""
    return len(encode_prompt_data(element).encode()) + 1


@dataclass
class ByteBudget:
    max_bytes: int
    used_bytes: int = 0

    @property
    def remaining_bytes(self) -> int:
        return self.max_bytes - self.used_bytes

    def try_reserve(self, byte_count: int) -> bool:
        """Count `byte_count` as used if it fits, and return whether it did."""
        if byte_count > self.remaining_bytes:
            return False
        self.used_bytes += byte_count
        return True

    def try_add(self, element: object) -> bool:
        return self.try_reserve(measure_prompt_bytes(element))

    @contextmanager
    def limit_to(self, byte_count: int) -> Iterator[None]:
        """Let the block use at most `byte_count` of the remaining bytes."""
        outer_max_bytes = self.max_bytes
        self.max_bytes = min(outer_max_bytes, self.used_bytes + byte_count)
        try:
            yield
        finally:
            self.max_bytes = outer_max_bytes
