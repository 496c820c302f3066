import pytest

from cypher.text import quote, statements


def test_statements_split_only_at_real_semicolons():
    script = """// one; comment
    RETURN 'a;b', "c\\";d", 1 AS `e;f`; /* two; comments */ RETURN 'http://x'"""
    assert statements(script) == ["""RETURN 'a;b', "c\\";d", 1 AS `e;f`""", "RETURN 'http://x'"]


@pytest.mark.parametrize(
    "name", ["a b", "a`b", "`", "a\\", "a\\u0060: 2, b", "\\\\u0060", "$x", "<<type>>", "é;// 漢"]
)
def test_a_quoted_name_stays_one_name(client, name):
    assert client.read(f"RETURN {{{quote(name)}: 1}} AS map") == [{"map": {name: 1}}]
