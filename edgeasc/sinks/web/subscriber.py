"""One client of the event stream."""

import asyncio
from dataclasses import dataclass, field

MAX_WAITING_BYTES = 64 * 1024


@dataclass(eq=False)
class Subscriber:
    transport: asyncio.Transport
    detail: bool
    waiting: bytearray = field(default_factory=bytearray)
    has_news: asyncio.Event = field(default_factory=asyncio.Event)
    ended: bool = False

    def offer(self, data: bytes) -> None:
        """A client that has stopped reading is cut off. If it lives, it will reconnect."""
        if len(self.waiting) > MAX_WAITING_BYTES and self.transport.get_write_buffer_size():
            self.transport.abort()
        else:
            self.waiting += data
            self.has_news.set()

    async def take(self) -> bytearray:
        """Empty once it has ended."""
        if not self.ended:
            await self.has_news.wait()
        self.has_news.clear()
        data, self.waiting = self.waiting, bytearray()
        return data

    def end(self) -> None:
        self.ended = True
        self.has_news.set()
