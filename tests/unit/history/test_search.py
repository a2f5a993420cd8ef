import sqlite3
from contextlib import closing
from datetime import datetime

from hypothesis import given
from hypothesis import strategies as st
from support.transcripts import build_answer
from support.user import NOW

from morning.core.config import Config
from morning.history.search import SearchFilter, parse_queries, search_history


def test_prompts_only_returns_no_answer_or_title(user):
    user.write_session([{"type": "ai-title", "aiTitle": "Yen title"}, "round yen", build_answer("Yen answer")])
    now, search_filter = datetime.fromisoformat(NOW).astimezone(), SearchFilter(prompts_only=True)
    user.run_cli("search", "yen")
    [hit] = search_history(Config(), now, ["yen"], search_filter, print).hits
    assert (hit.title, [excerpt.parts for excerpt in hit.excerpts]) == ("", [["round ", "yen", ""]])
    assert search_history(Config(), now, ["yen", "answer"], search_filter, print).hits == []


@given(st.lists(st.text() | st.text("\"'“”*^:(){}+- \0aNOTEAR\udc80"), max_size=4))
def test_no_input_is_a_syntax_error(arguments):
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE VIRTUAL TABLE words USING fts5(text)")
        for query in parse_queries(arguments):
            assert not database.execute("SELECT * FROM words(?)", (" AND ".join(query.expressions),)).fetchall()
        database.execute("INSERT INTO words VALUES ('round yen')")
        control = " AND ".join(parse_queries(["yen*"])[0].expressions)
        assert database.execute("SELECT * FROM words(?)", (control,)).fetchall() == [("round yen",)]
