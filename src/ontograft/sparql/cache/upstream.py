"""What the cache needs of whatever stands behind it."""

import asyncio
from typing import Protocol

from ontograft.sparql.cache.messages import Reply, Request


class UpstreamError(Exception):
    """There is no whole reply to pass on. `reply` is the cache's own."""

    def __init__(self, status: int, message: str, *, unfinished: bool = False) -> None:
        super().__init__(message)
        self.reply = Reply.text(status, message, unfinished=unfinished)


class Upstream(Protocol):
    async def start(self) -> None: ...

    async def stop(self) -> None: ...

    async def send(self, request: Request, *, may_update: bool) -> Reply:
        """A reply with all of its body in `rest`. That and this may raise UpstreamError."""


async def fetch(
    upstream: Upstream, request: Request, seconds: float, limit: float, *, may_update: bool = False
) -> Reply:
    """The upstream's reply or a gateway's error. A body over `limit` bytes is left to stream."""
    try:
        async with asyncio.timeout(seconds):
            reply = await upstream.send(request, may_update=may_update)
            chunks, size = [], 0
            if reply.rest is not None:
                async for chunk in reply.rest:
                    chunks.append(chunk)
                    size += len(chunk)
                    if size > limit:
                        break
                else:
                    reply.rest = None
                reply.body = b"".join(chunks)
            return reply
    except TimeoutError:
        return Reply.text(504, f"no answer in {seconds:g} s", unfinished=True)
    except UpstreamError as error:
        return error.reply
