import base64
import json
import struct

import numpy as np
import pytest
from pydantic import TypeAdapter

from similitude.arrays import MOST_LISTED, Array, Indices, Mask


@pytest.mark.parametrize("rows", [0, 2, MOST_LISTED])
@pytest.mark.parametrize(
    ("kind", "row"), [(Array, [0.1, np.nan, -5e-324]), (Indices, [0, -1, 2**31 - 1]), (Mask, [True, False, False])]
)
def test_an_array_comes_back_from_json_exactly(kind, row, rows):
    array, adapter = np.tile(row, (rows, 1)).T, TypeAdapter(kind)
    back = adapter.validate_python(json.loads(json.dumps(adapter.dump_python(array), allow_nan=False)))
    np.testing.assert_array_equal(back, array, strict=True)


def test_a_long_array_is_little_endian_doubles_in_row_order():
    stored = TypeAdapter(Array).dump_python(np.asfortranarray(np.arange(600.0).reshape(2, 300)))
    assert struct.unpack("<600d", base64.b64decode(stored["base64"])) == tuple(range(600))
