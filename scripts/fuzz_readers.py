"""Fuzzes both readers with coverage guidance, for as long as it is left to run.

scripts/uv run --with atheris python scripts/fuzz_readers.py CORPUS_DIRECTORY -max_total_time=600

What it finds goes into tests/formats/found/, where the tests read it.
"""

import gc
import inspect
import sys
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).parent.parent))

from tests.formats.fuzzing import exercise, seeds

if __name__ == "__main__":
    # Atheris's import hook does not reach the modules of an editable install.
    for function in filter(inspect.isfunction, gc.get_objects()):
        if str(function.__module__).startswith("simsnap.formats"):
            atheris.instrument_func(function)
    corpus = Path(sys.argv[1])
    corpus.mkdir(exist_ok=True)
    for number, seed in enumerate(seeds()):
        (corpus / f"seed-{number}").write_bytes(seed)
    atheris.Setup([*sys.argv, "-timeout=5", "-malloc_limit_mb=512"], exercise)
    atheris.Fuzz()
