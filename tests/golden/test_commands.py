"""The released commands keep their options and `--json` fields."""

import pytest

from tests.golden.matching import assert_contains_rows, has_shape, is_superset
from tests.golden.support import describe_commands, read_golden_json, run_json_command

RELEASED_COMMANDS = read_golden_json("commands.json")
RELEASED_OUTPUTS = read_golden_json("json_outputs.json")


@pytest.fixture(scope="module")
def current_commands():
    return describe_commands()


@pytest.mark.parametrize("name", RELEASED_COMMANDS)
def test_command_keeps_parameters(current_commands, name):
    expected, actual = RELEASED_COMMANDS[name], current_commands[name]
    argument_count = len(expected["arguments"])

    assert actual["arguments"][:argument_count] == expected["arguments"]
    assert {option: actual["options"].get(option) for option in expected["options"]} == (
        expected["options"]
    )
    added_options = actual["options"].keys() - expected["options"].keys()
    assert not any(actual["options"][option]["required"] for option in added_options)
    assert not any(argument["required"] for argument in actual["arguments"][argument_count:])


@pytest.mark.parametrize(
    "command_line",
    [
        pytest.param(line, marks=[pytest.mark.training] if "model compare" in line else [])
        for line in RELEASED_OUTPUTS
    ],
)
def test_json_output_matches_release(released_directory, command_line):
    expected = RELEASED_OUTPUTS[command_line]

    rows = run_json_command(command_line)

    if expected["compare"] == "values":
        assert_contains_rows(rows, expected["rows"], expected["volatile_fields"])
    else:
        assert [row for row in expected["rows"] if not has_shape(rows, [row])] == []


@pytest.mark.parametrize(
    ("actual", "is_accepted"),
    [
        ({"total": "1.00", "score": 0.5, "added": 1}, True),
        ({"total": "1.01", "score": 0.9}, False),
        ({"total": 1.0, "score": 0.9}, False),
        ({"total": "1.00", "score": "0.9"}, False),
        ({"total": "1.00"}, False),
    ],
)
def test_matcher_accepts_only_additions(actual, is_accepted):
    assert is_superset(actual, {"total": "1.00", "score": 0.9}, ["score"]) == is_accepted
