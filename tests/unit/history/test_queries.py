import sqlite3
from contextlib import closing

from hypothesis import given
from hypothesis import strategies as st

from morning.history.queries import parse_queries


@given(st.lists(st.text() | st.text("\"'“”*^:(){}+- \0aNOTEAR\udc80"), max_size=4))
def test_no_input_is_a_syntax_error(arguments):
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE VIRTUAL TABLE words USING fts5(text)")
        for query in parse_queries(arguments):
            assert not database.execute("SELECT * FROM words(?)", (" AND ".join(query.expressions),)).fetchall()
        database.execute("INSERT INTO words VALUES ('round yen')")
        control = " AND ".join(parse_queries(["yen*"])[0].expressions)
        assert database.execute("SELECT * FROM words(?)", (control,)).fetchall() == [("round yen",)]
