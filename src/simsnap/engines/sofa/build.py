"""Compiles the bridge against SOFA's headers, once, into the cache."""

from __future__ import annotations

import functools
import hashlib
import os
import shutil
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from simsnap.engines._kit.conda import cache_lock
from simsnap.engines.sofa import series
from simsnap.engines.sofa.install import Install, compiler, find
from simsnap.model.errors import SnapshotError
from simsnap.platform.cache import cache_folder

_BRIDGE = Path(__file__).parent / "bridge"
_SHARED = Path(__file__).parents[2] / "platform" / "native"
_SHARED_PARTS = ("image", "region", "write_watch")
_ONLY_IN_WORKER = ("scene-commands", "scene-digests", "scene-text_method")
_FLAGS = ("-std=c++20", "-DNDEBUG", "-fPIC", "-w", f"-I{_BRIDGE / 'worker'}", f"-I{_SHARED}")
# Each takes about 1 GB.
_MOST_COMPILERS = 4

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Bridge:
    """The worker program and the library that it runs a scene with."""

    install: Install
    folder: Path

    @property
    def command(self) -> list[Path]:
        """What starts a worker."""
        return [self.folder / "simsnap-sofa", self.folder / "scene.so"]

    @property
    def live_library(self) -> Path:
        """The same fields and hooks, for a scene in Python's own process."""
        return self.folder / "live.so"


def get_include() -> str:
    """The folder of `simsnap_hooks.h`, with which a plugin gives its components hooks."""
    return str(_BRIDGE / "include")


def _planned(install: Install) -> Bridge:
    return Bridge(install, cache_folder() / f"sofa-bridge-{_key(install)}")


def is_built() -> bool:
    """Whether `bridge` would find it ready."""
    return _planned(find()).folder.exists()


@functools.cache
def bridge() -> Bridge:
    """The bridge for this machine's SOFA, built first if need be."""
    return bridge_to(find())


def bridge_to(install: Install) -> Bridge:
    """The bridge for one SOFA, built first if need be."""
    built = _planned(install)
    if not built.folder.exists():
        with cache_lock(built.folder, "build the bridge to SOFA"):
            if not built.folder.exists():
                _build(built)
    return built


def _key(install: Install) -> str:
    core = (install.prefix / "lib/libSofa.Core.so").stat()
    digest = hashlib.sha256(f"{install} {core.st_size} {core.st_mtime_ns}".encode())
    shared = [path for part in _SHARED_PARTS for path in sorted(_SHARED.glob(f"{part}.?pp"))]
    for source in [Path(__file__), Path(series.__file__), *sorted(_BRIDGE.glob("*/*.*")), *shared]:
        digest.update(source.read_bytes())
    return digest.hexdigest()[:12]


def _build(built: Bridge) -> None:
    from tqdm import tqdm

    compile_one = functools.partial(_compile, compiler())
    work = Path(f"{built.folder}.partial")
    shutil.rmtree(work, ignore_errors=True)
    staged = Bridge(built.install, work / "built")
    staged.folder.mkdir(parents=True)
    stages = _stages(staged, work)
    jobs = min(_MOST_COMPILERS, len(os.sched_getaffinity(0)))
    pool = ThreadPoolExecutor(jobs)
    try:
        with tqdm(total=sum(map(len, stages)), desc="building the bridge to SOFA") as bar:
            for stage in stages:
                for _ in pool.map(compile_one, stage):
                    bar.update()
        staged.folder.rename(built.folder)
    finally:
        pool.shutdown(cancel_futures=True)
        shutil.rmtree(work, ignore_errors=True)


def _stages(staged: Bridge, work: Path) -> list[list[Command]]:
    """The compiler's arguments. The commands of one stage may run at the same time."""
    include, lib = staged.install.prefix / "include", staged.install.prefix / "lib"
    folders = [include / "Sofa.Simulation.Core", *sorted(include.glob("Sofa.*"))]
    # Nothing in the scene library is on a hot path, and SOFA's headers are slow to optimise.
    scene_flags = ["-O0", "-fno-access-control", f"-I{_BRIDGE / 'scene'}"]
    scene_flags += [f"-I{folder}" for folder in (*folders, include / "eigen3", include, work)]
    for name, text in series.STAND_INS.items():
        (work / name).parent.mkdir(parents=True, exist_ok=True)
        (work / name).write_text(f"{text}\n")
    header = work / "common.hpp"
    header.write_text('#include "sofa.hpp"\n')
    sources = [*sorted(_BRIDGE.glob("scene/*.cpp")), *sorted(_BRIDGE.glob("live/*.cpp"))]
    objects = {work / f"{each.parent.name}-{each.stem}.o": each for each in sources}
    scene = [each for each in objects if each.name.startswith("scene-")]
    live = [each for each in objects if each.stem not in _ONLY_IN_WORKER]
    worker = [*sorted(_BRIDGE.glob("worker/*.cpp")), *(_SHARED / f"{p}.cpp" for p in _SHARED_PARTS)]
    # An RPATH, unlike a RUNPATH, also gives the libraries below this one SOFA's libstdc++.
    rpath = ["-Wl,--disable-new-dtags", "-Xlinker", f"-rpath={lib}"]
    libraries = [
        each
        for pattern in ("Component*", "Simulation.*", "Core", "Helper", "*Type", "LinearAlgebra")
        for each in sorted(lib.glob(f"libSofa.{pattern}.so"))
    ]
    program, library = staged.command
    exports = ["-Xlinker", f"--version-script={_BRIDGE / 'scene/exports.map'}"]
    return [
        [
            [*scene_flags, "-x", "c++-header", header, "-o", f"{header}.gch"],
            ["-O2", "-fno-builtin-malloc", "-rdynamic", *worker, *rpath, "-ldl", "-o", program],
        ],
        [[*scene_flags, "-include", header, "-c", objects[each], "-o", each] for each in objects],
        [
            ["-shared", *parts, *exports, *rpath, "-Wl,--as-needed", *libraries, "-o", made]
            for parts, made in ((scene, library), (live, staged.live_library))
        ],
    ]


def _compile(compiler: list[str], arguments: Command) -> None:
    if not shutil.which(compiler[0]):
        raise SnapshotError(
            f"building the bridge to SOFA needs a C++20 compiler, and {compiler[0]} was not found; "
            "name g++ 12 or later in CXX, or unset it to have one downloaded"
        )
    result = subprocess.run(
        [*compiler, *_FLAGS, *arguments], capture_output=True, text=True, errors="replace"
    )
    if result.returncode != 0:
        raise SnapshotError(
            f"{compiler[0]} could not build the bridge to SOFA; it needs g++ 12 or later "
            f"(name one in CXX):\n{result.stderr[:4000]}"
        )
