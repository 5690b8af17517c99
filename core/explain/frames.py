"""DataFrames from columns that need no inspection. For a short list, `pd.DataFrame` takes as long as its reasons."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.internals import create_dataframe_from_blocks  # type: ignore[import-not-found]


@cache
def _header(names: tuple[str, ...]) -> pd.Index:
    return pd.Index(names)


def frame_of(columns: Mapping[str, Any]) -> pd.DataFrame:
    """Takes over the columns, which are NumPy or pandas arrays of one length."""
    places = np.arange(len(columns))[:, None]
    blocks = [(x[None] if isinstance(x, np.ndarray) else x, at) for x, at in zip(columns.values(), places, strict=True)]
    rows = pd.RangeIndex(blocks[0][0].shape[-1])
    return create_dataframe_from_blocks(blocks, rows, _header(tuple(columns)).view())
