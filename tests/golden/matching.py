"""Comparisons that accept fields and rows added since the release."""


def is_superset(actual, expected, volatile_fields=()):
    """Whether `actual` has every key of `expected`, recursively, with an equal value.

    The values of keys in `volatile_fields` need only have the same shape.
    """
    if isinstance(expected, dict):
        return isinstance(actual, dict) and all(
            key in actual
            and (
                has_shape(actual[key], value)
                if key in volatile_fields
                else is_superset(actual[key], value, volatile_fields)
            )
            for key, value in expected.items()
        )
    if isinstance(expected, list):
        return (
            isinstance(actual, list)
            and len(actual) == len(expected)
            and all(
                is_superset(actual_item, expected_item, volatile_fields)
                for actual_item, expected_item in zip(actual, expected, strict=True)
            )
        )
    return _get_json_type(actual) == _get_json_type(expected) and actual == expected


def has_shape(actual, expected):
    """Whether `actual` has the keys and JSON types of `expected`. A null matches any type."""
    if actual is None or expected is None:
        return True
    if _get_json_type(actual) != _get_json_type(expected):
        return False
    if isinstance(expected, dict):
        return all(key in actual and has_shape(actual[key], expected[key]) for key in expected)
    if isinstance(expected, list):
        return all(any(has_shape(item, template) for item in actual) for template in expected)
    return True


def assert_contains_rows(actual_rows, expected_rows, volatile_fields=()):
    """Assert that `expected_rows` is a subsequence of `actual_rows`, by `is_superset`."""
    assert expected_rows
    remaining_rows = iter(actual_rows)
    for expected_row in expected_rows:
        assert any(is_superset(row, expected_row, volatile_fields) for row in remaining_rows), (
            f"no row matches {expected_row} in {actual_rows}"
        )


def _get_json_type(value):
    return float if type(value) is int else type(value)
