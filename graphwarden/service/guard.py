"""Who may call the service."""

import hmac
import ipaddress
from urllib.parse import urlsplit

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

PAGE, VIEWER, DESCRIPTION = "/docs", "/docs/viewer/", "/openapi.json"
_LACKS_TOKEN = "graphwarden.lacks_token"


def lacks_token(scope: Scope) -> bool:
    """Whether this request was let in only to show the page, and must learn nothing else."""
    return _LACKS_TOKEN in scope


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


class Guard:
    """With a token, all but /health and the page need it. Without, other sites are kept out."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._expected = app, token and f"Bearer {token}".encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_open = scope["type"] != "http" or scope["path"] == "/health"
        refusal = None if is_open else self._refusal(dict(scope["headers"]))
        if refusal and self._expected and _is_for_page(scope["path"]):  # which asks for the token
            scope[_LACKS_TOKEN], refusal = True, None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, headers: dict[bytes, bytes]) -> JSONResponse | None:
        if self._expected:
            if hmac.compare_digest(headers.get(b"authorization", b""), self._expected):
                return None
            detail = "Send the header Authorization: Bearer TOKEN."
            return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
        host = headers.get(b"host", b"localhost").decode("latin-1")
        own = f"http://{host}".encode("latin-1")
        try:
            if is_loopback(urlsplit(f"//{host}").hostname) and headers.get(b"origin", own) == own:
                return None
        except ValueError:
            pass
        return JSONResponse(
            {"detail": "Without a token, only this machine's programs may call."}, 403
        )


def _is_for_page(path: str) -> bool:
    return path in (PAGE, DESCRIPTION) or path.startswith(VIEWER)
