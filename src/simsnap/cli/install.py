"""`simsnap install ode|sofa`."""

from __future__ import annotations

import argparse

from simsnap.cli.output import report


def _install_ode() -> list[str]:
    # Even if this machine has an ODE, since the machine that shares its cache may have none.
    from simsnap.engines.ode.library_download import installed_library

    return [str(installed_library())]


def _install_sofa() -> list[str]:
    from simsnap.engines.sofa.build import bridge

    built = bridge()
    return [str(built.install.prefix), str(built.folder)]


_INSTALLERS = {"ode": _install_ode, "sofa": _install_sofa}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("engines", nargs="+", choices=_INSTALLERS, help="what to install")
    parser.epilog = "It installs into simsnap's cache. SIMSNAP_CACHE names another folder."


def run(arguments: argparse.Namespace) -> int:
    places = {engine: _INSTALLERS[engine]() for engine in arguments.engines}
    lines = (f"{engine} is ready: {', '.join(paths)}" for engine, paths in places.items())
    report(arguments, {"installed": places}, lines)
    return 0
