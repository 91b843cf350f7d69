"""Images and regions against plain copies, under AddressSanitizer."""

import os
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
NATIVE = HERE.parent.parent / "src" / "simsnap" / "native"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("native") / "region_check"
    sources = [NATIVE / f"{name}.cpp" for name in ("image", "region", "write_watch")]
    flags = ["-std=c++20", "-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    subprocess.run(
        ["c++", *flags, f"-I{NATIVE}", HERE / "region_check.cpp", *sources, "-o", path], check=True
    )
    return path


# The kernel decides whether pages can be tracked; they can always be compared.
@pytest.mark.parametrize(("forced", "ways"), [("0", {"tracked", "compared"}), ("1", {"compared"})])
def test_regions_equal_plain_copies(program, forced, ways):
    environment = {**os.environ, "SIMSNAP_COMPARE_PAGES": forced}
    result = subprocess.run([program], env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.strip() in ways
