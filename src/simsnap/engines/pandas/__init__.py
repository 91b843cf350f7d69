"""pandas. Its objects are taken apart into arrays and numbers, and built again, by public calls."""

from __future__ import annotations

from typing import Any

from simsnap.capture.adapter import Adapter
from simsnap.engines.pandas import adapters, encode

import pandas as pd

_ADAPTERS: dict[type | tuple[type, ...], type[Adapter]] = {
    (pd.DataFrame, pd.Series): adapters.TableAdapter,
    pd.Index: adapters.IndexAdapter,
    pd.api.extensions.ExtensionArray: adapters.ArrayAdapter,
    encode.SCALARS: adapters.ValueAdapter,
}


def adapter_for(subject: Any) -> Adapter | None:
    """The adapter for a class that derives from one of pandas'."""
    if not isinstance(subject, type):
        return None
    return next((make() for base, make in _ADAPTERS.items() if issubclass(subject, base)), None)
