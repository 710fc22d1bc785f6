"""Array types, and the form that they take in a model file."""

from base64 import b64decode, b64encode
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

MOST_LISTED = 256  # values; packing halves the size of a longer array, and is many times quicker to write and read


class _Stored:
    """Tells pydantic to store an array as its shape and its values in row order.

    A short one lists its `values`, with null for NaN. A long one, or one with an infinity, has their bytes
    in `base64`, in the `packed` type.
    """

    def __init__(self, dtype: type, packed: str) -> None:
        self.dtype, self.packed = dtype, packed

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        write = core_schema.plain_serializer_function_ser_schema(self._write)
        return core_schema.no_info_plain_validator_function(self._read, serialization=write)

    def _write(self, array: NDArray[Any]) -> dict[str, Any]:
        if array.size > MOST_LISTED or np.isinf(array).any():
            return {"shape": array.shape, "base64": b64encode(array.astype(self.packed).tobytes()).decode()}
        return {"shape": array.shape, "values": np.where(array == array, array, None).ravel().tolist()}  # type: ignore[call-overload]

    def _read(self, stored: Any) -> NDArray[Any]:
        try:
            values = np.frombuffer(b64decode(stored["base64"]), self.packed) if "base64" in stored else stored["values"]
            return np.array(values, dtype=self.dtype).reshape(stored["shape"])
        except (KeyError, TypeError, IndexError) as error:
            raise ValueError("an array needs a shape and values") from error


Array = Annotated[NDArray[np.float64], _Stored(float, "<f8")]
Indices = Annotated[NDArray[np.intp], _Stored(np.intp, "<i8")]
Mask = Annotated[NDArray[np.bool_], _Stored(bool, "u1")]
