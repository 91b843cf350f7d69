"""The shared native code, under AddressSanitizer."""

import os
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
NATIVE = HERE.parent.parent / "src" / "simsnap" / "platform" / "native"


def build(folder, name, *units):
    sources = [HERE / f"{name}.cpp", *(NATIVE / f"{unit}.cpp" for unit in units)]
    flags = ["-std=c++20", "-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    subprocess.run(["c++", *flags, f"-I{NATIVE}", *sources, "-o", folder / name], check=True)
    return folder / name


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("native")
    return build(folder, "region_check", "image", "region", "write_watch")


# The kernel decides whether pages can be tracked; they can always be compared.
@pytest.mark.parametrize(("forced", "ways"), [("0", {"tracked", "compared"}), ("1", {"compared"})])
def test_regions_equal_plain_copies(program, forced, ways):
    environment = {**os.environ, "SIMSNAP_COMPARE_PAGES": forced}
    result = subprocess.run([program], env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.strip() in ways


def test_buffers_are_recycled_within_a_limit(tmp_path):
    program = build(tmp_path, "recycling_check", "recycling")
    result = subprocess.run([program], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
