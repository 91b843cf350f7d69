"""Makes an instance of a jitclass without calling its `__init__`, whose arguments are unknown.

Numba has no call for that, so this compiles the first half of its constructor. A release that lacks
one of these internals fails on import, which refuses the copy.
"""

from __future__ import annotations

import functools
from typing import Any

from simsnap.engines._kit.memory import read_word

import numba
from numba.core import cgutils, types
from numba.experimental.jitclass import _box, base
from numba.extending import intrinsic


def address_of(instance: Any) -> int:
    """Of the fields. Reading a field that is an instance gives a new Python object each time."""
    return read_word(id(instance) + _box.box_dataptr_offset)


@functools.cache
def allocator(instance_type: Any) -> Any:
    """A function that gives an instance whose fields are all zero."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        fields = context.get_data_type(instance_type.get_data_type())
        size = context.get_constant(types.uintp, context.get_abi_sizeof(fields))
        destructor = base.imp_dtor(context, builder.module, instance_type)
        memory = context.nrt.meminfo_alloc_dtor(builder, size, destructor)
        data = builder.bitcast(context.nrt.meminfo_data(builder, memory), fields.as_pointer())
        builder.store(cgutils.get_null_value(fields), data)
        instance = context.make_helper(builder, instance_type)
        instance.meminfo, instance.data = memory, data
        return instance._getvalue()

    allocate = intrinsic(lambda typing_context: (instance_type(), generate))
    return numba.njit(lambda: allocate())
