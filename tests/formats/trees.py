"""Trees to write, and a comparison that sees every bit."""

import struct

from simsnap.model.snapshot import Engine, Origin, Snapshot
from simsnap.model.tree import Component, Datum, Link, Node

import numpy as np

ORIGIN = Origin(
    "linux-x86_64", "nearest", (Engine("ode", "0.16.2"), Engine("x", "1", "single", "replay"))
)
PADDED = np.dtype([("flag", "u1"), ("point", ">f8", (2,)), ("name", "U2")], align=True)


def double(bits):
    return struct.unpack("<d", struct.pack("<Q", bits))[0]


SIGNALLING_NAN = double(0x7FF0_0000_0000_0001)
SCALARS = {
    "none": None,
    "true": True,
    "zero": 0,
    "largest unsigned": 2**64 - 1,
    "below signed": -(2**63) - 1,
    "huge": -(7**1600),
    "tenth": 0.1,
    "negative zero": -0.0,
    "subnormal": 5e-324,
    "infinity": float("-inf"),
    "nan": float("nan"),
    "negative nan": double(0xFFF8 << 48),
    "signalling nan": SIGNALLING_NAN,
    "complex": complex(-0.0, SIGNALLING_NAN),
    "empty text": "",
    "text": ' "é\\ 😀,%41\n\0',
    "quotes": '""',
    "surrogates": "\ud83d\ude00\udc80",
    "bytes": b"\0\xff ",
    "no bytes": b"",
    "float32": np.float32(0.1),
    "float64": np.float64(0.1),
    "float32 nan": np.array(0x7F800001, "u4").view("f4")[()],
    "complex64": np.complex64(1 - 2j),
    "longlong": np.longlong(-3),
    "numpy bool": np.True_,
    "numpy text": np.str_("a\0"),
    "empty numpy text": np.str_(""),
    "numpy bytes": np.bytes_(b"a\0"),
    "date": np.datetime64("2020-02-29T12", "h"),
    "record": np.array([(1, 2.5)], "i2,f4")[0],
}
VALUES = SCALARS | {
    "long bytes": bytes(range(256)) * 5,
    "empty tuple": (),
    "floats": (0.1, -0.0, SIGNALLING_NAN),
    "ints": (1, -(2**70)),
    "mixed": (tuple(SCALARS.values()), ((), (1.0, 2.0), ((True,),))),
    "matrix": np.arange(6.0).reshape(2, 3) / 7,
    "large": np.arange(200.0) / 7,
    "fortran": np.asfortranarray(np.arange(600, dtype="i2").reshape(20, 30)),
    "strided": np.arange(20)[::-3],
    "big-endian": np.array([1.5, np.nan], ">f4"),
    "big-endian complex": np.array([1.5j], ">c16"),
    "halves": np.array([0x7C01, 0xFE00, 1, 0x7BFF], "u2").view("f2"),
    "0-d": np.array(3, "u8"),
    "empty": np.zeros((0, 3)),
    "booleans": np.array([0, 1, 2], "u1").view(bool),
    "long doubles": np.frombuffer(bytes(range(1, 33)), np.longdouble),
    "strings": np.array(["a b", "é"], ">U3"),
    "byte strings": np.array([b"a\0b"]),
    "durations": np.array([1, "NaT"], "m8[25ms]"),
    "records": np.frombuffer((b"\1padding" + bytes(24)) * 4, PADDED)[::2],
    "titled": np.zeros(1, [(("A title", "x"), [("y", "i1")])]),
    "no fields": np.zeros(2, []),
}


def holding(**values):
    # NumPy 1 calls its booleans `bool_`, and the stored files are from NumPy 2.
    kinds = {name: type(value).__name__.replace("bool_", "bool") for name, value in values.items()}
    data = tuple(Datum(name, kinds[name], value) for name, value in values.items())
    return Snapshot(Node("root", "dict", data), ORIGIN)


def scene(values=VALUES):
    """Every kind of node, in every place."""
    part = Component(
        "dofs",
        "MechanicalObject",
        data=holding(**values).root.data,
        links=(Link("topology", "link", "/child"),),
        components=(Component("slave", "Slave"), Node("misplaced", "Node")),
        children=(Node("user \udc80data", "dict"),),
        internal=(Datum("warm start", "vector<double>", np.array([0.25, 1e-300])),),
    )
    twins = (Node("child", "Node"), Node("child", "Node"), Component("", ""))
    return Snapshot(Node("root", "Node", components=(part,), children=twins), ORIGIN)


def bits(value):
    if isinstance(value, Snapshot):
        return value.origin, bits(value.root)
    if isinstance(value, Node):
        below = (value.data, value.links, value.internal, value.components, value.children)
        return type(value), value.name, value.classname, bits(below)
    if isinstance(value, Datum | Link):
        return type(value), value.name, value.type, bits(value.value)
    if isinstance(value, tuple):
        return [bits(item) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        whole = value.view(f"V{value.itemsize}") if value.dtype.names and value.nbytes else value
        return type(value), value.dtype, value.dtype.isalignedstruct, value.shape, whole.tobytes()
    if isinstance(value, float | complex):
        return type(value), struct.pack("<2d", value.real, value.imag)
    return type(value), hex(value) if type(value) is int else value
