"""Compiles `gusts.cpp` as its author would, and writes scenes that use it."""

import subprocess
from pathlib import Path

from simsnap.engines._kit.conda import cache_lock
from simsnap.engines.sofa import install
from simsnap.engines.sofa.build import get_include

_SCENE = """<Node name="root" dt="0.02" gravity="0 -9.81 0">
  {plugin}
  <DefaultAnimationLoop/>
  <Node name="flag">
    <EulerImplicitSolver/>
    <CGLinearSolver iterations="10" tolerance="1e-12" threshold="1e-12"/>
    <MechanicalObject name="dofs" position="0 0 0  1 0 0"/>
    <UniformMass totalMass="1"/>
    <SpringForceField spring="0 1 50 0.1 1"/>
    <FixedProjectiveConstraint indices="0"/>
    <{component} name="wind"/>
  </Node>
</Node>
"""


def compiled(folder):
    """The library in `folder`, which several processes may ask for. It has no link to simsnap."""
    library = folder / "libGusts.so"
    with cache_lock(folder, "compile the plugin"):
        if library.exists():
            return library
        folder.mkdir(exist_ok=True)
        prefix = install.find().prefix
        include = prefix / "include"
        headers = [include / "Sofa.Simulation.Core", *include.glob("Sofa.*"), include / "eigen3"]
        headers += [include, get_include()]
        needed = [
            prefix / f"lib/libSofa.{each}.so" for each in ("Simulation.Core", "Core", "Helper")
        ]
        flags = "-std=c++20 -DNDEBUG -DSOFA_TARGET=Gusts -fPIC -shared -w"
        command = [*install.compiler(), *flags.split(), *(f"-I{each}" for each in headers)]
        source = Path(__file__).with_name("gusts.cpp")
        subprocess.run([*command, source, *needed, "-o", library], check=True)
    return library


def scene_file(folder, component, plugin='<RequiredPlugin name="Gusts"/>'):
    path = folder / "flag.scn"
    path.write_text(_SCENE.format(component=component, plugin=plugin))
    return path
