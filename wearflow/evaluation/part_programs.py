"""A laboratory dataset's cuts, dealt in turn to made-up operations.

No public set has both operations and wear. The wear and its trend stay real; the operations are made up.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

_LOADS = (0.25, 3.0)
_LENGTHS = (0.4, 1.0)
_MIX = 0.2


def deal_operations(source: Path, out: Path, operations: int, seed: int = 0, named: bool = True) -> Path:
    """Writes a copy of `source`, whose signals are a Parquet file a tool, as a part program. Gives `out`.

    Each operation has its own load, length and mix of channels. With `named`, the files say which it is.
    """
    (out / "signals").mkdir(parents=True, exist_ok=True)
    for name in ("wear.csv", "dataset.toml"):
        (out / name).write_bytes((source / name).read_bytes())
    for path in sorted((source / "signals").glob("*.parquet")):
        cuts = pd.concat(_dealt(pd.read_parquet(path), operations, seed))
        (cuts if named else cuts.drop(columns=["operation", "part"])).to_parquet(
            out / "signals" / path.name, index=False
        )
    return out


def _dealt(signals: pd.DataFrame, operations: int, seed: int) -> Iterator[pd.DataFrame]:
    channels, draws = signals.columns.drop("cut"), np.random.default_rng(seed)
    loads = np.exp(draws.uniform(np.log(_LOADS[0]), np.log(_LOADS[1]), (operations, 1)))
    gains = loads * draws.uniform(1 - _MIX, 1 + _MIX, (operations, len(channels)))
    lengths = draws.uniform(*_LENGTHS, operations)
    for index, (number, rows) in enumerate(signals.groupby("cut")):
        part, operation = divmod(index, operations)
        kept = rows[channels].iloc[: round(lengths[operation] * len(rows))] * gains[operation]
        yield kept.assign(cut=number, operation=f"op{operation + 1}", part=part + 1)
