"""Array types, and the form that they take in a model file."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray


class _Stored:
    """Tells pydantic to store an array as its shape and its values in row order, with null for NaN."""

    def __init__(self, dtype: type) -> None:
        self.dtype = dtype

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        write = core_schema.plain_serializer_function_ser_schema(self._write)
        return core_schema.no_info_plain_validator_function(self._read, serialization=write)

    def _write(self, array: NDArray[Any]) -> dict[str, Any]:
        return {"shape": array.shape, "values": np.where(array == array, array, None).ravel().tolist()}  # type: ignore[call-overload]

    def _read(self, stored: Any) -> NDArray[Any]:
        try:
            return np.array(stored["values"], dtype=self.dtype).reshape(stored["shape"])
        except (KeyError, TypeError, IndexError) as error:
            raise ValueError("an array needs a shape and values") from error


Array = Annotated[NDArray[np.float64], _Stored(float)]
Indices = Annotated[NDArray[np.intp], _Stored(np.intp)]
Mask = Annotated[NDArray[np.bool_], _Stored(bool)]
