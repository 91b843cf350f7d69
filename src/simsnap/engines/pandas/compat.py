"""What a file records of pandas, and where its versions differ."""

from simsnap.engines._kit.gate import PUBLIC
from simsnap.model.snapshot import Engine

import pandas as pd

ENGINE = Engine("pandas", pd.__version__, tier=PUBLIC)
_IS_3 = int(pd.__version__.partition(".")[0]) >= 3
#: The arguments with which a method does not copy. pandas 3 never does, and warns of them.
NO_COPY = {} if _IS_3 else {"copy": False}


def copies_on_write() -> bool:
    """If so, writing to one frame or series never changes another."""
    return _IS_3 or getattr(pd.options.mode, "copy_on_write", False) is True
