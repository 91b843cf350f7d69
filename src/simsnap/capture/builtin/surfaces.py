"""pygame's surfaces and masks. Many environments draw on one, then read it as the observation."""

from __future__ import annotations

import sys
import weakref
from collections.abc import Mapping
from typing import Any, NamedTuple

from simsnap.capture import class_layout
from simsnap.capture.adapter import Adapter, Loader, References
from simsnap.capture.builtin.base import Selective, Standard
from simsnap.model.errors import FormatError, MismatchError
from simsnap.model.tree import Node

import numpy as np

# Most surfaces are sprites that never change, so snapshots share their pixels.
_latest_pixels: weakref.WeakKeyDictionary[Any, bytes] = weakref.WeakKeyDictionary()
_FORMAT = ("size", "bits", "masks", "offset")


class _Settings(NamedTuple):
    colorkey: tuple[int, ...] | None
    alpha: int | None
    clip: tuple[int, ...]
    palette: tuple[tuple[int, ...], ...]


class _State(NamedTuple):
    #: Empty for a subsurface, whose pixels are its parent's.
    pixels: bytes
    settings: _Settings
    format: tuple[Any, ...]


class Surface(Standard):
    def save(self, obj: Any) -> tuple[Any, References]:
        if _is_closed(obj):
            return None, None
        parent = obj.get_parent()
        state = _State(_pixels(obj) if parent is None else b"", _settings(obj), _format(obj))
        return state, None if parent is None else {"parent": parent}

    def restore(self, obj: Any, state: Any) -> None:
        if state is None or _is_closed(obj) or _format(obj) != state.format:
            return
        if state.pixels:
            memoryview(obj.get_buffer())[:] = state.pixels
        now, (colorkey, alpha, clip, palette) = _settings(obj), state.settings
        if palette != now.palette:
            obj.set_palette(palette)
        if colorkey != now.colorkey:
            obj.set_colorkey(colorkey)
        if alpha != now.alpha:
            obj.set_alpha(alpha)
        if clip != now.clip:
            obj.set_clip(clip)

    def values(self, obj: Any, state: Any) -> dict[str, Any]:
        if state is None:
            return {"display": True}
        described: dict[str, Any] = (
            dict(zip(_FORMAT, state.format, strict=True)) | state.settings._asdict()
        )
        return described | {"display": self.stays, "pixels": state.pixels}

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        pygame, wanted = sys.modules["pygame"], tuple(node.get(name) for name in _FORMAT)
        parent = loader.reference(node, "parent") if node.get("offset") is not None else None
        if node.get("display") and (self.stays or pygame.display.get_surface() is not None):
            is_own = self.stays or (obj is not None and _format(obj) == wanted)
            obj = obj if is_own else pygame.display.get_surface()
        elif node.get("pixels") is None:
            return None
        elif obj is None or self.stays or (_format(obj), obj.get_parent()) != (wanted, parent):
            obj = _new_surface(cls, node, parent)
        if node.get("pixels") is not None and not _is_closed(obj):
            settings = _Settings(*(node.get(name) for name in _Settings._fields))
            self.restore(obj, _State(_with_pitch(obj, node), settings, wanted))
        return obj

    def arrays(self, obj: Any) -> Mapping[str, np.ndarray]:
        has_own = not _is_closed(obj) and obj.get_parent() is None and all(obj.get_size())
        return {"pixels": np.frombuffer(obj.get_buffer(), np.uint8)} if has_own else {}


class Window(Surface):
    """A restore never opens or closes one, but it gets its pixels back."""

    stays = True
    transfer: Any = None

    def blank(self, obj: Any) -> Any:
        """A copy draws off screen."""
        return None if _is_closed(obj) else obj.copy()


class OffScreen(Surface, Selective):
    exempt_adapter = Window()

    def is_exempt(self, obj: Any) -> bool:
        return _is_closed(obj) or obj is sys.modules["pygame"].display.get_surface()


def _is_closed(surface: Any) -> bool:
    try:
        surface.get_size()
    except sys.modules["pygame"].error:
        return True
    return False


def _pixels(surface: Any) -> bytes:
    now, latest = surface.get_buffer(), _latest_pixels.get(surface, b"")
    if len(latest) != now.length or not (latest and latest.startswith(now)):
        latest = _latest_pixels[surface] = now.raw if now.length else b""
    return latest


def _settings(surface: Any) -> _Settings:
    colorkey = surface.get_colorkey()
    palette = tuple(map(tuple, surface.get_palette())) if surface.get_bitsize() <= 8 else ()
    clip = tuple(surface.get_clip())
    return _Settings(colorkey and tuple(colorkey), surface.get_alpha(), clip, palette)


def _format(surface: Any) -> tuple[Any, ...]:
    offset = None if surface.get_parent() is None else surface.get_offset()
    masks = tuple(mask & 0xFFFFFFFF for mask in surface.get_masks())
    return surface.get_size(), surface.get_bitsize(), masks, offset


def _new_surface(cls: type, node: Node, parent: Any) -> Any:
    pygame = sys.modules["pygame"]
    size, bits, masks, offset = (node.get(name) for name in _FORMAT)
    if parent is not None:
        return parent.subsurface(offset, size)
    if size[0] * size[1] * bits > 8 * len(node.value("pixels", bytes)):
        raise FormatError(f"too few pixels for a surface of {size}")
    surface = class_layout.allocate(cls)
    pygame.Surface.__init__(surface, size, 0, bits, *([masks] if bits > 8 else []))
    if _format(surface) != (size, bits, masks, offset):
        raise MismatchError(f"pygame cannot make a surface of {bits} bits with the masks {masks}")
    return surface


def _with_pitch(surface: Any, node: Node) -> bytes:
    """The saved pixels, with the padding that this surface has after each row."""
    pixels: bytes = node.value("pixels", bytes)
    if not pixels or surface.get_size() != node.get("size"):
        return pixels
    saved = np.frombuffer(pixels, np.uint8).reshape(surface.get_height(), -1)
    rows = np.zeros((len(saved), surface.get_pitch()), np.uint8)
    shared = min(saved.shape[1], rows.shape[1])
    rows[:, :shared] = saved[:, :shared]
    return rows.tobytes()


class Mask(Standard):
    def save(self, obj: Any) -> tuple[Any, References]:
        return np.array(memoryview(obj)), None

    def restore(self, obj: Any, state: Any) -> None:
        np.asarray(memoryview(obj))[...] = state

    def values(self, obj: Any, state: Any) -> dict[str, Any]:
        return {"size": obj.get_size(), "words": state.copy()}

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        size, words = node.value("size", tuple), node.value("words", np.ndarray)
        if size[0] * size[1] > 8 * words.nbytes:
            raise FormatError(f"too few bits for a mask of {size}")
        if obj is None or obj.get_size() != size:
            obj = class_layout.allocate(cls)
            sys.modules["pygame"].mask.Mask.__init__(obj, size)
        self.restore(obj, words)
        return obj


_SURFACE = OffScreen()
ADAPTERS: dict[str, Adapter] = {
    "pygame.surface:Surface": _SURFACE,
    "pygame:Surface": _SURFACE,
    "pygame.mask:Mask": Mask(),
}
