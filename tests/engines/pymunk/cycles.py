"""Measures what save and restore cycles leave allocated.

`python -m tests.engines.pymunk.cycles COUNT` prints it.
"""

import ctypes
import gc
import sys

import simsnap

from tests.engines.pymunk import scenes
from tests.engines.pymunk.any_version import on_collision
from tests.engines.pymunk.damage import specimen

_SMALLEST_OBJECT = 16


class _MallocInfo(ctypes.Structure):
    _fields_ = [("unused", ctypes.c_size_t * 4), ("mapped", ctypes.c_size_t)]
    _fields_ += [("obsolete", ctypes.c_size_t * 2), ("used", ctypes.c_size_t)]
    _fields_ += [("free", ctypes.c_size_t * 2)]


def allocated_bytes():
    gc.collect()
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = _MallocInfo
    info = mallinfo()
    return info.used + info.mapped + _SMALLEST_OBJECT * sys.getallocatedblocks()


def growth(count, kept=None):
    """Bytes gained over `count` cycles, each undoing all that makes the engine allocate."""
    space = specimen(hashed=False)

    def cycles(count):
        for t in range(count):
            snap = simsnap.save(space)
            for body in space.bodies:
                body.activate()
            scenes.drop(space, (0, 5), t)
            on_collision(space, t + 10, begin=scenes.pass_through)
            if t % 4 == 0:
                space.use_spatial_hash(60, 40)
            space.step(scenes.DT)
            simsnap.restore(space, snap)
            if kept is not None:
                kept.append(snap)

    cycles(100)
    before = allocated_bytes()
    cycles(count)
    return allocated_bytes() - before


if __name__ == "__main__":
    print(f"{sys.argv[1]} cycles: {growth(int(sys.argv[1])):+,} bytes")
