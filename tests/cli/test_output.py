from decimal import Decimal

from kiosk.cli.output import Table, print_result, print_table


def test_print_table_aligns_wide_characters_and_replaces_control_characters(capsys):
    print_table(("Name", ">USD"), [("大白菜", "1.50"), ("a\nb", "12.00")])

    assert capsys.readouterr().out.splitlines() == [
        "Name      USD",
        "大白菜   1.50",
        "a b     12.00",
    ]


def test_table_widens_column_to_heading():
    table = Table(("network", ">ms"), min_widths=(3, 5))

    assert table.format_header() == "network     ms"
    assert table.format_row(("tiny", "12")) == "tiny        12"


def test_print_result_serializes_decimals_as_numbers(capsys):
    print_result(True, "text", net_g=Decimal("250.0"), tare_g=Decimal("2.5"))

    assert capsys.readouterr().out == '{"net_g": 250, "tare_g": 2.5}\n'
