"""Classes whose treatment does not follow from their shape, named so as not to import them.

An entry is `module:Class` (subclasses too), or a module (every class in or below it).
"""

from __future__ import annotations

from simsnap.capture.naming import is_library_module, module_of, name_of

NOT_STATE = frozenset(
    """
    logging loguru structlog tqdm rich tensorboard tensorboardX torch.utils.tensorboard wandb
    _thread threading multiprocessing.synchronize multiprocessing.context:BaseContext
    multiprocessing.pool concurrent.futures
    _io:_IOBase _csv csv tempfile codecs:StreamWriter codecs:StreamReader
    tkinter _tkinter turtle matplotlib pyglet glfw OpenGL moderngl imageio
    cv2:VideoWriter PyQt5 PyQt6 PySide6
    pygame.time pygame.font pygame.window pygame.mixer pygame.joystick
    pygame.freetype pygame._freetype pygame._sdl2
    ctypes:CDLL
    simsnap.model.snapshot:Snapshot simsnap.manager simsnap.engines.gymnasium.worker:Agent
    """.split()  # noqa: SIM905
)

# Of those, what a copy of the simulation can use beside the original without harm.
SHARED_BY_COPIES = frozenset(
    """
    logging loguru structlog tqdm rich tensorboard tensorboardX torch.utils.tensorboard wandb
    multiprocessing.context:BaseContext multiprocessing.pool concurrent.futures pygame.font
    pygame.freetype pygame._freetype pygame.mixer ctypes:CDLL simsnap.model.snapshot:Snapshot
    """.split()  # noqa: SIM905
)
FILES = frozenset({"_io:_IOBase", "_csv", "csv", "tempfile:_TemporaryFileWrapper", "codecs"})

# Geometry within those modules, with which a step may well compute, and what it is made of.
STATE_ALL_THE_SAME = frozenset(
    """
    tuple matplotlib.path matplotlib.transforms matplotlib.bezier matplotlib.tri pyglet.math
    matplotlib.cbook:CallbackRegistry
    """.split()  # noqa: SIM905
)

# Their attributes look plain, but the state that they stand for is elsewhere.
OUT_OF_REACH = frozenset(
    """
    multiprocessing.connection multiprocessing.process multiprocessing.queues
    multiprocessing.managers multiprocessing.shared_memory subprocess:Popen random:SystemRandom
    multiprocessing.pool:ApplyResult multiprocessing.pool:IMapIterator
    concurrent.futures._base:Future _csv:reader csv:DictReader imageio.core.format:Format.Reader
    ctypes:py_object ray.actor
    """.split()  # noqa: SIM905
)

CODE = frozenset(
    """
    type code property staticmethod classmethod method_descriptor wrapper_descriptor
    classmethod_descriptor member_descriptor getset_descriptor instancemethod
    types:GenericAlias types:UnionType typing:_Final typing:Union
    typing:TypeVar typing:ParamSpec typing:TypeAliasType typing:NewType
    numpy:ufunc numpy:_ArrayFunctionDispatcher nanobind:nb_func nanobind:nb_method
    numba.core.dispatcher:Dispatcher ellipsis NotImplementedType
    """.split()  # noqa: SIM905
)


def listed(cls: type, catalog: frozenset[str]) -> bool:
    """Whether a class is in a catalog."""
    if any(name_of(base) in catalog for base in cls.__mro__):
        return True
    for module in filter(is_library_module, map(module_of, cls.__mro__)):
        parts = module.split(".")
        if any(".".join(parts[: end + 1]) in catalog for end in range(len(parts))):
            return True
    return False


def is_not_state(cls: type) -> bool:
    """Whether instances cannot affect a step: windows, loggers, locks and the like."""
    return listed(cls, NOT_STATE) and not listed(cls, STATE_ALL_THE_SAME)


def is_code(cls: type) -> bool:
    """Whether instances are classes, compiled functions or the like."""
    # Each version of Cython has a function class of its own, in a module named after it.
    compiled = cls.__name__ in ("cython_function_or_method", "fused_cython_function")
    return compiled or any(name_of(base) in CODE for base in cls.__mro__)
