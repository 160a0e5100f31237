"""Draw evidence on a photograph. Every page, PDF and notebook gets its colours from here."""

import cv2
import numpy as np

# Blue to green, which no fundus is. The faintest evidence is nearly clear.
_EVIDENCE_STOPS = {
    0: (40, 90, 255, 0),
    40: (30, 140, 255, 90),
    130: (0, 235, 255, 175),
    255: (170, 255, 150, 225),
}
_OEDEMA_STOPS = {0: (190, 60, 255, 0), 60: (200, 70, 255, 130), 255: (235, 130, 255, 225)}


def _palette(stops: dict[int, tuple[int, int, int, int]]) -> np.ndarray:
    channels = np.transpose([*stops.values()])
    return np.stack([np.interp(range(256), [*stops], channel) for channel in channels], 1).astype(
        "u1"
    )


EVIDENCE, OEDEMA = _palette(_EVIDENCE_STOPS), _palette(_OEDEMA_STOPS)


def shade(pixels: np.ndarray, levels: np.ndarray, palette: np.ndarray = EVIDENCE) -> np.ndarray:
    """Lay one map of bytes over the RGB square that it covers."""
    colours = palette[cv2.resize(levels, pixels.shape[1::-1]).astype(np.uint8)]
    opacity = colours[..., 3:] / np.float32(255)
    return (pixels * (1 - opacity) + colours[..., :3] * opacity).astype(np.uint8)


def with_evidence(
    pixels: np.ndarray, disease: np.ndarray | None, oedema: np.ndarray | None = None
) -> np.ndarray:
    for levels, palette in ((disease, EVIDENCE), (oedema, OEDEMA)):
        if levels is not None:
            pixels = shade(pixels, levels, palette)
    return pixels


def to_jpeg(pixels: np.ndarray, quality: int = 88) -> bytes:
    bgr = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, (cv2.IMWRITE_JPEG_QUALITY, quality))[1].tobytes()


def from_jpeg(content: bytes) -> np.ndarray:
    return np.asarray(cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR_RGB))
