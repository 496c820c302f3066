"""Where alerts can be sent. A URL holds secrets, so no message, log or record repeats one."""

import hashlib
import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import requests
from apprise import Apprise, AppriseAsset, NotifyBase, NotifyFormat, NotifyType, OverflowMode

from cypher.errors import InputError
from graphwarden.alerts import digest
from graphwarden.alerts.ecs import Document, json_line

TIMEOUT_SECONDS = 15
_DOCUMENTS_PER_BATCH = 200
_SYSLOGS = ("syslog", "rsyslog")
_WRAPPING_WEBHOOKS = ("json", "jsons", "form", "forms", "xml", "xmls")
_SYSLOG_MESSAGES_PER_SECOND = 1_000  # UDP drops what the receiver has no room for
_DIGEST_SHARE = 0.6  # of a service's longest message. The rest is for the title and for escapes

logging.getLogger("apprise").disabled = True  # its messages quote URLs


class DeliveryError(Exception):
    """Why a destination did not take a batch, in words that are safe to print."""


@dataclass(frozen=True)
class Destination:
    name: str
    url: str = field(repr=False)
    send: Callable[[list[Document]], None] = field(repr=False)
    batch_size: int | None = _DOCUMENTS_PER_BATCH  # None for all at once

    def fingerprint(self, dataset: str) -> str:
        """Return what the ledger knows it by: a slow hash, as a URL may hold a weak password."""
        url = self.url.encode(errors="replace")
        return hashlib.scrypt(url, salt=dataset.encode(), n=2**14, r=8, p=1, dklen=16).hex()


def understood(urls: list[str]) -> list[Destination]:
    """Check every URL without calling any. One that is given twice counts once."""
    first_places = {url: urls.index(url) for url in urls}
    return [_destination(url, f"URL {place + 1}") for url, place in first_places.items()]


def _destination(url: str, name: str) -> Destination:
    # After a redirect, a POST becomes a GET without its body, which would seem to succeed.
    asset = AppriseAsset(app_id="Graphwarden", app_desc="Graphwarden", http_redirects=False)
    scheme = url.partition("://")[0].lower()
    if (service := Apprise.instantiate(url, asset)) is None:
        if scheme in ("http", "https") and _is_well_formed(url):
            return Destination(f"{name} (webhook)", url, partial(_post, url))
        raise InputError(
            f"Notification {name} is not understood. Give a webhook as https://HOST/PATH, a "
            "syslog server as rsyslog://HOST:PORT, or another of Apprise's URLs, such as "
            "mailtos://USER:PASSWORD@HOST."
        )
    name = f"{name} ({service.service_name})"
    service.optional = False  # or else Apprise would call a failure a success
    if scheme not in (*_SYSLOGS, *_WRAPPING_WEBHOOKS):
        return Destination(name, url, partial(_send_digest, service), batch_size=None)
    service.overflow_mode = OverflowMode.UPSTREAM  # a document must not be cut
    service.request_rate_per_sec = 1 / _SYSLOG_MESSAGES_PER_SECOND  # despite its name, a pause
    send = _send_one_by_one if scheme in _SYSLOGS else _send_lines
    return Destination(name, url, partial(send, service))


def _is_well_formed(url: str) -> bool:
    try:
        requests.Request("POST", url).prepare()
    except requests.RequestException, ValueError:
        return False
    return True


def _post(url: str, documents: list[Document]) -> None:
    """Apprise has no plain webhook: each of its own wraps the message."""
    try:
        with requests.post(
            url, json=documents, timeout=TIMEOUT_SECONDS, allow_redirects=False, stream=True
        ) as response:
            status = response.status_code
    except requests.Timeout:
        raise DeliveryError(f"it did not answer within {TIMEOUT_SECONDS} seconds") from None
    except requests.exceptions.SSLError:
        raise DeliveryError("TLS failed, as with a certificate that is not trusted") from None
    except OSError, ValueError:
        raise DeliveryError("the connection failed") from None
    if not 200 <= status < 300:
        raise DeliveryError(f"it answered with HTTP status {status}")


def _send_lines(service: NotifyBase, documents: list[Document]) -> None:
    _notify(service, "\n".join(map(json_line, documents)))


def _send_one_by_one(service: NotifyBase, documents: list[Document]) -> None:
    for document in documents:
        _notify(service, json_line(document))


def _send_digest(service: NotifyBase, documents: list[Document]) -> None:
    body = digest.body(documents, int(_DIGEST_SHARE * service.body_maxlen))
    _notify(service, body, digest.title(documents), NotifyFormat.TEXT)


def _notify(
    service: NotifyBase, body: str, title: str = "", body_format: NotifyFormat | None = None
) -> None:
    """Without a format, Apprise passes the body on as it is."""
    with Apprise(service).notify(body, title, NotifyType.WARNING, body_format) as result:
        if not result:
            raise DeliveryError("it could not be reached, did not answer in time, or refused them")
