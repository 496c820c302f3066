"""Closing connections whose request never arrives whole. Uvicorn would wait for ever."""

import asyncio
from time import monotonic

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

SILENCE_SECONDS, REQUEST_SECONDS = 10.0, 120.0
_DETAIL = b'{"detail": "The request did not arrive whole in time. Send it again."}'
_TIMED_OUT = (
    b"HTTP/1.1 408 Request Timeout\r\ncontent-type: application/json\r\nconnection: close\r\n"
    b"content-length: %d\r\n\r\n%b" % (len(_DETAIL), _DETAIL)
)


class StallClosingProtocol(HttpToolsProtocol):
    """Each connection checks itself now and then, so that a request costs no timer."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._heard_at = self._ready_at = monotonic()
        self._check()

    def connection_lost(self, exc: Exception | None) -> None:
        self._next_check.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        self._heard_at = monotonic()
        super().data_received(data)

    def on_response_complete(self) -> None:
        self._heard_at = self._ready_at = monotonic()
        super().on_response_complete()

    def _check(self) -> None:
        self._next_check = self.loop.call_later(SILENCE_SECONDS / 4, self._check)
        request = self.cycle
        is_being_answered = request and not (request.more_body or request.response_complete)
        if is_being_answered or self.pipeline or self.transport.is_closing():
            return
        if monotonic() > min(self._heard_at + SILENCE_SECONDS, self._ready_at + REQUEST_SECONDS):
            if not (request and request.more_body and request.response_started):  # refused early
                self.transport.write(_TIMED_OUT)
            self.transport.close()
