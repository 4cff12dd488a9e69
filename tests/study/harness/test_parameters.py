import pytest

from tabvae_study.harness.parameters import columns

NAMES = ["Smoker?", "% fat", "No", "kg, net", "[cm]", "a: b", "007", "1.50", "True", 2019]


@pytest.mark.parametrize("name", NAMES)
def test_a_column_is_named_as_it_is_written(name):
    assert columns(str(name), NAMES) == columns([name], NAMES) == [name]
    assert columns(f"{name},No, {name}", NAMES) == [name, "No", name]


def test_a_name_that_papermill_took_for_a_number_is_found():
    assert [columns(value, NAMES) for value in (7, 1.5, True, 2019)] == [["007"], ["1.50"], ["True"], [2019]]


def test_several_columns_or_none():
    assert columns("No, % fat", NAMES) == columns("['No', '% fat']", NAMES) == ["No", "% fat"]
    assert columns(None, NAMES) == []
    with pytest.raises(ValueError, match="Unknown column 'no'"):
        columns("no", NAMES)
