"""Receive photographs from a camera, by C-STORE."""

import errno
import hashlib
import os
import socket
import socketserver
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import numpy as np
from pynetdicom import AE, evt
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]
from pynetdicom.transport import AssociationServer

from funduscope.clinic.addresses import OWN_TITLE, Sender
from funduscope.errors import FunduscopeError
from funduscope.photos.dicom import PHOTOGRAPH_CLASSES, SYNTAXES
from funduscope.photos.read import decode
from funduscope.photos.read_header import read_header
from funduscope.storage import scratch_for

FOLDER, LOOPBACK = "received", "127.0.0.1"
MAX_OBJECT_BYTES, MAX_CONNECTIONS = 300_000_000, 8
# Within a message, and between two.
SILENT_SECONDS, IDLE_SECONDS = 30, 300
# A camera that sends several photographs pauses for less than this between two.
PAUSE_SECONDS = 0.5
STORED, OUT_OF_RESOURCES = 0x0000, 0xA700
# Digits in a file's name could be read as an id or a date.
_AS_LETTERS = str.maketrans("0123456789", "ghijkmnpqs")


class Receiver:
    """`on_file` gets each new file. `senders` may be left out only on loopback."""

    def __init__(
        self,
        results: Path,
        port: int,
        on_file: Callable[[str], None],
        say: Callable[[str], None],
        address: str | None = None,
        senders: Sequence[Sender] = (),
    ) -> None:
        if address is not None and not senders:
            raise FunduscopeError("--dicom-address needs --dicom-from, to name each camera.")
        self.results, self.on_file, self.say = results, on_file, say
        self._titles = _titles_by_address(senders)
        self._writing = threading.Lock()
        entity = AE(OWN_TITLE)
        entity.require_called_aet = True
        entity.maximum_pdu_size = 2**20  # The default of 16 kB makes a large picture slow.
        entity.maximum_associations = MAX_CONNECTIONS
        entity.acse_timeout = entity.dimse_timeout = SILENT_SECONDS
        entity.network_timeout = IDLE_SECONDS
        entity.add_supported_context(Verification)
        for kind in sorted(PHOTOGRAPH_CLASSES):
            entity.add_supported_context(kind, sorted(SYNTAXES))
        handlers: list[Any] = [(evt.EVT_REQUESTED, self._negotiate), (evt.EVT_C_STORE, self._store)]
        try:
            server: Any = entity.make_server(
                (address or LOOPBACK, port), evt_handlers=handlers, server_class=_Server
            )
        except (OSError, ValueError) as error:
            place = f"{address or LOOPBACK}:{port}"
            raise FunduscopeError(f"DICOM cannot be received on {place} ({error}).") from error
        self._server, server.admits = server, self._admits
        self.host, self.port = server.server_address[:2]

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.2,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        socketserver.BaseServer.shutdown(self._server)
        self._server.server_close()
        for connection in self._server.connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def arrivals(self) -> list[float]:
        """When each message began that is still on its way."""
        return [connection.began for connection in self._server.connections if connection.is_busy()]

    def _admits(self, host: str) -> bool:
        if self._titles and _plain(host) not in self._titles:
            self.say(f"A connection from {host} was refused, as --dicom-from does not name it.")
            return False
        return True

    def _negotiate(self, event: evt.Event) -> None:
        association = event.assoc
        request: Any = association.requestor.primitive
        titles = self._titles.get(_plain(association.requestor.address), {""})
        if titles.isdisjoint({"", request.calling_ae_title}):
            self.say(f"{request.calling_ae_title!r} was refused, as --dicom-from does not name it.")
            association.acse.send_reject(1, 1, 3)
            association.kill()
            return
        # The sender's first choice is usually how it holds the picture, and so loses nothing.
        for context in association.acceptor.supported_contexts:
            proposed = [
                syntax
                for offered in request.presentation_context_definition_list
                for syntax in offered.transfer_syntax
                if offered.abstract_syntax == context.abstract_syntax
                and syntax in context.transfer_syntax
            ]
            context.transfer_syntax = list(dict.fromkeys([*proposed, *context.transfer_syntax]))

    def _store(self, event: evt.Event) -> int:
        content = event.encoded_dataset()
        name = str(event.file_meta.MediaStorageSOPInstanceUID).encode()
        try:
            with self._writing:
                path = self._path_for(name)
                # A faulty camera gives two photographs one UID, and an operator may send one
                # again under another patient.
                if path.exists() and not _are_alike(path.read_bytes(), content):
                    path = self._path_for(content)
                if not path.exists():
                    self._write(path, content)
        except OSError as error:
            self.say(f"A photograph was refused, as it cannot be stored: {error.strerror}.")
            return OUT_OF_RESOURCES
        self.on_file(str(path))
        return STORED

    def _path_for(self, name: bytes) -> Path:
        letters = hashlib.sha256(name).hexdigest()[:32].translate(_AS_LETTERS)
        return self.results / FOLDER / f"{letters}.dcm"

    def _write(self, path: Path, content: bytes) -> None:
        """The camera may delete its copy once we answer, so ours must outlive a power cut."""
        path.parent.mkdir(exist_ok=True)
        with scratch_for(self.results / FOLDER) as scratch:
            with scratch.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            scratch.replace(path)
        for folder in (path.parent, self.results) if os.name == "posix" else ():
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            except OSError as error:
                if error.errno != errno.EINVAL:  # Some shares cannot flush a folder.
                    raise
            finally:
                os.close(descriptor)


def _are_alike(first: bytes, second: bytes) -> bool:
    """Whether two files hold one photograph, perhaps in two transfer syntaxes."""
    if first == second:
        return True
    header = read_header(first)
    if not header or header != read_header(second):
        return False
    try:
        return all(
            np.array_equal(decode(first, frame=frame).pixels, decode(second, frame=frame).pixels)
            for frame in range(header.frames)
        )
    except FunduscopeError:
        return False


def _titles_by_address(senders: Sequence[Sender]) -> dict[str, set[str]]:
    titles: dict[str, set[str]] = {}
    for title, host in senders:
        try:
            found = socket.getaddrinfo(host, None)
        except (OSError, ValueError) as error:
            raise FunduscopeError(f"The sender {host} cannot be found ({error}).") from error
        for *_, address in found:
            titles.setdefault(str(address[0]), set()).add(title)
    return titles


def _plain(host: str) -> str:
    """An IPv6 socket gives an IPv4 sender's address with a prefix."""
    return host.removeprefix("::ffff:")


class _Connection(socket.socket):
    """Bounds what comes between two answers. pynetdicom would gather any amount in memory."""

    unanswered, began, answered = 0, 0.0, 0.0

    def recv(self, size: int, flags: int = 0, /) -> bytes:
        content = super().recv(size, flags)
        if not self.unanswered:
            self.began = time.monotonic()
        self.unanswered += len(content)
        if self.unanswered > MAX_OBJECT_BYTES:
            raise ConnectionAbortedError("the object is too large")
        return content

    def send(self, content: Any, flags: int = 0, /) -> int:
        self.answered, self.unanswered = time.monotonic(), 0
        return super().send(content, flags)

    def is_busy(self) -> bool:
        is_pausing = time.monotonic() - self.answered < PAUSE_SECONDS
        return bool(self.unanswered or is_pausing) and self.fileno() != -1


class _Server(AssociationServer):
    admits: Callable[[str], bool]
    connections: Sequence[_Connection] = ()

    def get_request(self) -> tuple[socket.socket, tuple[str, int]]:
        accepted, address = super().get_request()
        connection = _Connection(fileno=accepted.detach())
        connection.settimeout(SILENT_SECONDS)
        return connection, address

    def verify_request(self, request: Any, client_address: Any) -> bool:
        """Before a byte is read. pynetdicom's own limits apply only once a request is whole."""
        live = [connection for connection in self.connections if connection.fileno() != -1]
        is_welcome = self.admits(client_address[0]) and len(live) < MAX_CONNECTIONS
        self.connections = [*live, request] if is_welcome else live
        return is_welcome
