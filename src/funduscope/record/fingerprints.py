"""Find, among all of a record's photographs, those that are nearly alike."""

import numpy as np

from funduscope.photos.fingerprint import BITS, MAX_DISTANCE
from funduscope.record.connection import Connection

_WORDS = BITS // 64


class Fingerprints:
    """Compares with every one that there is, which takes a millisecond for 100,000."""

    def __init__(self, database: Connection) -> None:
        self._database = database
        self._empty()

    def add(self, digest: str, bits: bytes) -> None:
        """Inside a transaction."""
        database = self._database
        if not bits or database.value("SELECT 1 FROM fingerprints WHERE digest = ?", digest):
            return
        self._catch_up()
        distances = np.zeros(len(self._lookalikes), np.uint16)
        for known, word in zip(self._words, np.frombuffer(bits, np.uint64), strict=True):
            distances += np.bitwise_count(known[: len(distances)] ^ word)
        number = lookalikes = database.insert("fingerprints", digest=digest, bits=bits)
        if distances.size and distances.min() <= MAX_DISTANCE:
            lookalikes = self._lookalikes[distances.argmin()]
        database.run("UPDATE fingerprints SET lookalikes = ? WHERE id = ?", lookalikes, number)

    def _empty(self) -> None:
        self._words = np.zeros((_WORDS, 0), np.uint64)
        self._lookalikes: list[int] = []
        self._last = 0, ""

    def _catch_up(self) -> None:
        last_id, last_digest = self._last
        query = "SELECT digest FROM fingerprints WHERE id = ?"
        if last_id and self._database.value(query, last_id) != last_digest:  # It was rolled back.
            self._empty()
        query = "SELECT id, digest, bits, lookalikes FROM fingerprints WHERE id > ? ORDER BY id"
        if not (new := self._database.rows(query, self._last[0])):
            return
        start, end = len(self._lookalikes), len(self._lookalikes) + len(new)
        if end > self._words.shape[1]:
            self._words = np.pad(self._words, ((0, 0), (0, 2 * end - self._words.shape[1])))
        bits = np.frombuffer(b"".join([row[2] for row in new]), np.uint64)
        self._words[:, start:end] = bits.reshape(-1, _WORDS).T
        self._lookalikes += [row[3] for row in new]
        self._last = new[-1][0], new[-1][1]
