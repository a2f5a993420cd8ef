from datetime import datetime

from support.transcripts import build_answer
from support.user import NOW

from morning.core.config import Config
from morning.history.queries import SearchFilter
from morning.history.search import search_history


def test_prompts_only_returns_no_answer_or_title(user):
    user.write_session([{"type": "ai-title", "aiTitle": "Yen title"}, "round yen", build_answer("Yen answer")])
    now, search_filter = datetime.fromisoformat(NOW).astimezone(), SearchFilter(prompts_only=True)
    user.run_cli("search", "yen")
    [hit] = search_history(Config(), now, ["yen"], search_filter, print).hits
    assert (hit.title, [excerpt.parts for excerpt in hit.excerpts]) == ("", [["round ", "yen", ""]])
    assert search_history(Config(), now, ["yen", "answer"], search_filter, print).hits == []
