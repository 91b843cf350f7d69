"""Checks an emulator's fields from a file: Stella indexes tables and frames with them unchecked."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from simsnap.engines._kit.nodes import require
from simsnap.engines.ale._native import State
from simsnap.engines.ale.settings import ACTIONS

import numpy as np

_LINE_CLOCKS, _LINE_PIXELS, _FRAME_PIXELS = 228, 160, 160 * 300
# Each field's least value, and the first that is too large.
_RANGES = {
    "dpc.counters": (0, 2048),
    "dpc.fractional_clocks": (0, 1),
    "env.frame_skip": (1, 1 << 16),
    "env.random_position": (0, 625),
    "riot.interval_shift": (0, 11),
    "sound.output_counter": (-31400, 31401),
    "system.cycles": (0, 1 << 29),
    "system.random_position": (0, 625),
    "tia.clocks": (-(1 << 24), 1 << 24),
    "tia.clocks_to_end_of_line": (0, _LINE_CLOCKS + 1),
    "tia.enabled_objects": (0, 64),
    "tia.frame_offset": (0, _FRAME_PIXELS + 1),
    "tia.mask_table": (0, 5),
    "tia.motion": (0, 16),
    "tia.positions": (0, _LINE_PIXELS),
    "vector.random_position": (0, 625),
}
# The tables that each mask may point into, and the bytes that a pixel takes in each table.
_MASK_TABLES = ((0,), (1, 4), (1,), (2,), (2,), (3,))
_MASK_WIDTHS = np.array([1, 1, 1, 4, 1])


def validate(fields: Mapping[str, np.ndarray], live: State, modes: Iterable[int]) -> None:
    """Raise unless the emulator can run from these fields."""
    for name, array in fields.items():
        if name in _RANGES:
            low, end = _RANGES[name]
            require(all(low <= value < end for value in array.tolist()), name)
        elif array.dtype == bool:
            require(max(array.tobytes()) <= 1, name)
    require(fields["cartridge.banks"] < live.bank_count, "cartridge.banks")
    require(fields["env.sticky_action"].item() in ACTIONS, "env.sticky_action")
    require(fields["env.mode"].item() in (*modes, live.mode), "env.mode")
    require(fields["env.difficulty"] < 4, "env.difficulty")
    if "vector.stack_index" in fields:
        require(0 <= fields["vector.stack_index"][0] < live.stack_size, "vector.stack_index")
    _check_masks(fields, live)
    _check_beam(fields)


def _check_masks(fields: Mapping[str, np.ndarray], live: State) -> None:
    tables, offsets = fields["tia.mask_table"], fields["tia.mask_offset"]
    pairs = zip(tables, _MASK_TABLES, strict=True)
    require([table in allowed for table, allowed in pairs], "tia.mask_table")
    widths = _MASK_WIDTHS[tables]
    last = np.array(live.mask_table_sizes)[tables] - _LINE_PIXELS * widths
    require((offsets >= 0) & (offsets <= last) & (offsets % widths == 0), "tia.mask_offset")


def _check_beam(fields: Mapping[str, np.ndarray]) -> None:
    """A frame left unfinished goes on from where the beam is, and has to end in its buffer."""
    started, _, stop, last_update = fields["tia.clocks"].tolist()
    require(3 * int(fields["system.cycles"][0]) >= started, "tia.clocks")
    if fields["tia.partial_frame"][0]:
        lines_left = max(stop - last_update, 0) // _LINE_CLOCKS + 2
        end = int(fields["tia.frame_offset"][0]) + lines_left * _LINE_PIXELS
        require(end <= _FRAME_PIXELS, "tia.frame_offset")
