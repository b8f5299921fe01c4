"""DataFrames in place of a dataset's files. They are written out and read back, so the same rules hold."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from wearflow.errors import InputError
from wearflow.tables.table import column_key
from wearflow.tables.wear_names import tells_wear

AnyPath = str | os.PathLike[str]


def is_table_of_cuts(data: Any) -> bool:
    return isinstance(data, pd.DataFrame) and {"tool", "cut"} <= set(map(column_key, _flat(data).columns))


@contextmanager
def as_files(**tables: pd.DataFrame | None) -> Iterator[Path]:
    """A folder with `<name>.csv` for each table. Errors then speak of the table, not of the file."""
    with tempfile.TemporaryDirectory() as folder:
        for name, table in tables.items():
            if table is not None:
                _flat(table).to_csv(Path(folder, f"{name}.csv"), index=False)
        try:
            yield Path(folder)
        except InputError as error:
            if folder not in (said := str(error)):
                raise
            for name in tables:
                said = said.replace(str(Path(folder, f"{name}.csv")), f"the DataFrame of {name}, as CSV")
            raise InputError(said.replace(folder, "the DataFrames")) from None


@contextmanager
def dataset_folder(
    data: AnyPath | pd.DataFrame,
    wear: pd.DataFrame | None = None,
    conditions: pd.DataFrame | None = None,
    measured: bool = True,
) -> Iterator[Path]:
    """A folder as it is, or one that holds a table of cuts. Its wear may stand in that table."""
    if isinstance(data, str | os.PathLike):
        if wear is not None or conditions is not None:
            raise InputError(
                f"{data}: a folder has its own wear.csv and conditions.csv; leave out the tables"
            )
        yield Path(data)
        return
    if not is_table_of_cuts(data):
        raise InputError(
            "give a dataset's folder, or a DataFrame with tool, cut and a column for each feature"
        )
    if not all(table is None or isinstance(table, pd.DataFrame) for table in (wear, conditions)):
        raise InputError("beside a DataFrame of cuts, give wear and conditions as DataFrames too")
    cuts = _flat(data)
    if wear_columns := [name for name in cuts.columns if tells_wear(name)]:
        keys = [name for name in cuts.columns if column_key(name) in ("tool", "cut")]
        cuts, wear = cuts.drop(columns=wear_columns), cuts[keys + wear_columns] if wear is None else wear
    if measured and wear is None:
        raise InputError("the cuts have no wear; add a column vb_um, or give wear= with tool, cut and vb_um")
    with as_files(features=cuts, wear=wear, conditions=conditions) as folder:
        yield folder


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    """With a named index as columns, and every name as text."""
    named = any(name is not None and name not in table.columns for name in table.index.names)
    return pd.DataFrame(table).reset_index(drop=not named).rename(columns=str)
