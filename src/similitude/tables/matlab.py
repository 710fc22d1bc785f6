"""Read the vectors, structs and matrices of a MATLAB .mat file, up to version 7."""

import io
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.io import loadmat

from similitude.errors import DataError
from similitude.tables.limits import check_size
from similitude.tables.matlab_elements import check_elements
from similitude.tables.options import ReadOptions
from similitude.tables.selection import chosen, related, with_warnings
from similitude.tables.sheet import Sheet
from similitude.tables.typed import damaged, typed_sheet

HEADERS = "colheaders"  # a cell array of the columns' names, as MATLAB's importdata calls it


def read_matlab(content: bytes, source: str, options: ReadOptions) -> list[Sheet]:
    if content.startswith(b"MATLAB 7.3"):
        raise DataError(f"{source} is a version 7.3 file, which cannot be read. Save it with save(..., '-v7').")
    with damaged(source, "a MATLAB file"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        check_elements(content, source)
        loaded = loadmat(io.BytesIO(content), simplify_cells=True)  # type: ignore[arg-type]
        variables = {name: value for name, value in loaded.items() if not name.startswith("__")}
        names = chosen(list(variables), options.sheet, source, "variable")
        search = _Search(source, options)
        sheets = list(search.tables("", {name: variables[name] for name in names}))
    left = ", ".join(map(repr, search.left_out[:12]))
    advice = "Save a MATLAB table or string array with writetable, or as table2struct(T, 'ToScalar', true)."
    if not sheets:
        raise DataError(f"{source} holds no vectors, matrices or structs of numbers that can be read. {advice}")
    check_size(source, tables=len(sheets))
    said = [f"Left out variable {left}: not a column of real numbers or text. {advice}"] if left else []
    return with_warnings(sheets if options.sheet else related(sheets), said)


@dataclass(frozen=True)
class _Search:
    source: str
    options: ReadOptions
    left_out: list[str] = field(default_factory=list)

    def tables(self, path: str, members: Mapping[str, Any]) -> Iterator[Sheet]:
        """The table that a struct's own vectors make, then those within its members."""
        arrays = {}
        inner: list[Sheet] = []
        for name, value in members.items():
            place = f"{path}.{name}" if path else name
            if isinstance(value, dict):
                inner += self.tables(place, value)
            elif isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
                inner += self._struct_array(place, value)
            elif (array := _array(value)) is None:
                self.left_out.append(place)
            else:
                arrays[name] = array
        if any(array.ndim for array in arrays.values()) or (arrays and not inner):
            yield self._table(path, arrays)
        else:
            self.left_out.extend(arrays)
        yield from inner

    def _struct_array(self, path: str, items: list[dict[str, Any]]) -> Iterator[Sheet]:
        """One row for each element if all hold single values, and otherwise one table for each."""
        if all(np.isscalar(value) or np.size(value) == 0 for item in items for value in item.values()):
            yield from self.tables(path, {name: [item[name] for item in items] for name in items[0]})
        else:
            for k, item in enumerate(items, start=1):
                yield from self.tables(f"{path}({k})", item)

    def _table(self, path: str, arrays: dict[str, Any]) -> Sheet:
        source = f"{self.source}, variable {path!r}" if path else self.source
        headers = self._take_headers(arrays)
        lengths = {len(array) for array in arrays.values() if array.ndim}
        if len(lengths) > 1:
            sizes = ", ".join(f"{name} has {len(array)}" for name, array in arrays.items() if array.ndim)
            raise DataError(f"{source}: the vectors differ in length ({sizes}). Set sheet = [...] to those to read.")
        rows = next(iter(lengths), 1)
        columns: dict[str, Any] = {}
        for name, array in arrays.items():
            check_size(source, rows=rows, columns=len(columns) + (array.shape[1] if array.ndim == 2 else 1))
            if array.ndim == 2:
                own = headers if len(headers) == array.shape[1] == len(set(headers)) else None
                columns |= zip(own or (f"{name}_{k + 1}" for k in range(array.shape[1])), array.T, strict=True)
            else:
                columns[name] = np.resize(array, rows)  # a single value, such as a diameter, holds for every row
        names = headers if len(headers) == len(columns) else list(columns)
        sheet = typed_sheet(names, list(columns.values()), source, self.options)
        return replace(sheet, name=path, kind="variable")

    @staticmethod
    def _take_headers(arrays: dict[str, Any]) -> list[str]:
        """Remove and return the list of names: `colheaders`, or text with an item for each column of a lone matrix."""
        widths = [array.shape[1] for array in arrays.values() if array.ndim == 2]
        texts = [name for name, array in arrays.items() if array.dtype.kind == "O"]
        fitting = [name for name in texts if [arrays[name].size] == widths and "unit" not in name.lower()]
        for name in [HEADERS] if HEADERS in texts else fitting[:1]:
            return [str(item) for item in np.atleast_1d(arrays.pop(name))]
        return []


def _array(value: Any) -> Any:
    """Real numbers in up to two dimensions, or text in up to one. None for anything else."""
    if isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object and value.ndim == 1):
        items = [None if np.size(item) == 0 else item for item in value]
        if all(item is None or isinstance(item, int | float | np.integer | np.floating) for item in items):
            return np.array(items, dtype=float)
        return np.array(items, dtype=object) if all(item is None or isinstance(item, str) for item in items) else None
    array = np.asarray(value)
    if array.dtype.kind == "U" and array.ndim < 2:
        return np.asarray(np.char.rstrip(array), dtype=object) if array.size else None
    return array if array.dtype.kind in "biuf" and array.ndim < 3 and array.size else None
