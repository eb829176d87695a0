"""A column of every type, and a way to compare columns whatever types an engine gives them."""

import random
import uuid
from decimal import Decimal

import pyarrow as pa

ROWS = 700


def _column(data_type, value, seed=0):
    """Values repeat, so that a dictionary pays. Nulls are scattered, and fill one stretch."""
    rng = random.Random(seed)
    pool = [value(rng) for _ in range(40)]
    is_null = [rng.random() < 0.1 or 200 <= row < 420 for row in range(ROWS)]
    return pa.array([None if null else rng.choice(pool) for null in is_null], data_type)


def _between(low, high):
    return lambda rng: rng.choice([low, high, *(rng.randint(low, high) for _ in range(6))])


def _decimal(precision, scale):
    unscaled = _between(1 - 10**precision, 10**precision - 1)
    return lambda rng: Decimal(f"{unscaled(rng)}e-{scale}")


def _float(rng):
    return rng.choice([float("nan"), float("-inf"), -0.0, *(rng.uniform(-9, 9) for _ in range(9))])


def _text(rng):
    return rng.choice(["", "shared prefix "]) + "".join(
        rng.choices("az é€😀", k=rng.randint(0, 60))
    )


def _bytes(rng):
    return rng.randbytes(rng.randint(0, 20))


def _maybe(value):
    return lambda rng: None if rng.random() < 0.2 else value(rng)


def _list(item):
    return lambda rng: [_maybe(item)(rng) for _ in range(rng.randint(0, 4))]


def _point(rng):
    return {"x": _maybe(_between(-5, 5))(rng), "tags": _maybe(_list(_text))(rng)}


def every_type():
    point = pa.struct([("x", pa.int32()), ("tags", pa.list_(pa.string()))])
    digit = _between(0, 9)
    columns = {
        "null": (pa.null(), lambda _: None),
        "bool": (pa.bool_(), lambda rng: rng.random() < 0.5),
        "float16": (pa.float16(), _float),
        "float32": (pa.float32(), _float),
        "float64": (pa.float64(), _float),
        "string": (pa.string(), _text),
        "large_string": (pa.large_string(), _text),
        "string_view": (pa.string_view(), _text),
        "dictionary": (pa.dictionary(pa.int32(), pa.string()), _text),
        "binary": (pa.binary(), _bytes),
        "fixed_binary": (pa.binary(5), lambda rng: rng.randbytes(5)),
        "uuid": (pa.uuid(), lambda rng: rng.randbytes(16)),
        "json": (pa.json_(), lambda rng: f'{{"a": {digit(rng)}}}'),
        "date": (pa.date32(), _between(-100_000, 100_000)),
        "time_ms": (pa.time32("ms"), _between(0, 86_399_999)),
        "time_us": (pa.time64("us"), _between(0, 86_399_999_999)),
        "time_ns": (pa.time64("ns"), _between(0, 86_399_999_999_999)),
        "duration": (pa.duration("us"), _between(-(10**12), 10**12)),
        "list": (pa.list_(pa.int64()), _list(digit)),
        "large_list": (pa.large_list(pa.string()), _list(_text)),
        "fixed_list": (pa.list_(pa.int32(), 2), lambda rng: [digit(rng), digit(rng)]),
        "lists": (pa.list_(pa.list_(pa.float64())), _list(_list(_float))),
        "struct": (point, _point),
        "structs": (pa.list_(point), _list(_point)),
        "map": (
            pa.map_(pa.string(), point),
            lambda rng: [(key, _maybe(_point)(rng)) for key in "abc"[: rng.randint(0, 3)]],
        ),
    }
    for bits in (8, 16, 32, 64):
        half = 2 ** (bits - 1)
        columns[f"int{bits}"] = (pa.type_for_alias(f"int{bits}"), _between(-half, half - 1))
        columns[f"uint{bits}"] = (pa.type_for_alias(f"uint{bits}"), _between(0, 2 * half - 1))
    for precision, scale in ((9, 2), (18, 0), (25, 5), (38, 10), (60, 3)):
        decimal = pa.decimal128 if precision <= 38 else pa.decimal256
        columns[f"decimal{precision}"] = (decimal(precision, scale), _decimal(precision, scale))
    for unit, per_second in (("s", 1), ("ms", 10**3), ("us", 10**6), ("ns", 10**9)):
        ticks = _between(-2 * 10**9 * per_second, 4 * 10**9 * per_second)
        columns[f"local_{unit}"] = (pa.timestamp(unit), ticks)
        columns[f"zoned_{unit}"] = (pa.timestamp(unit, "Asia/Tokyo"), ticks)

    table = pa.table({name: _column(*it, seed=name) for name, it in columns.items()})
    return table.append_column(pa.field("id", pa.int64(), nullable=False), [range(ROWS)])


NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


def values(column):
    """Python values that are equal just when the data is: times in nanoseconds, floats as text."""
    return [_value(scalar) for scalar in column]


def _value(scalar):
    kind = scalar.type
    if not scalar.is_valid:
        return None
    if isinstance(kind, pa.BaseExtensionType) or pa.types.is_dictionary(kind):
        return _value(scalar.value)
    if pa.types.is_struct(kind):
        return [_value(scalar[index]) for index in range(kind.num_fields)]
    if pa.types.is_nested(kind):
        return values(scalar.values)
    if hasattr(kind, "unit"):
        return scalar.value * NANOSECONDS[kind.unit]
    value = scalar.as_py()
    if isinstance(value, uuid.UUID):
        return value.bytes
    return repr(float(value)) if pa.types.is_floating(kind) else value


def assert_same(found, expected):
    """The tables have the same columns, with the same values."""
    assert found.column_names == expected.column_names
    for name, ours, theirs in zip(found.column_names, found.columns, expected.columns, strict=True):
        assert ours.equals(theirs) or values(ours) == values(theirs), name
