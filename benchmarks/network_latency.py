"""Check that slow network sources are read concurrently."""

import time
from datetime import date

from jobs import build_briefing_job, create_user
from measure import measure_medians, print_ratio
from support.web import WebServer, build_rss


def benchmark_calendar_latency():
    """Time a run whose feed and calendar each take 3 s to respond, against the same run with no calendar."""

    def delay_response(body):
        def send_response(handler):
            time.sleep(3)
            handler.send_response(200)
            handler.end_headers()
            handler.wfile.write(body)

        return send_response

    event = f"BEGIN:VEVENT\nSUMMARY:Standup\nDTSTART:{date.today():%Y%m%d}\nRRULE:FREQ=DAILY\nEND:VEVENT"
    with create_user() as user, WebServer() as web:
        user.configure(
            news={"feeds": [web.add_route("/feed", delay_response(build_rss()))]},
            calendar={
                "sources": [web.add_route("/ics", delay_response(f"BEGIN:VCALENDAR\n{event}\nEND:VCALENDAR".encode()))]
            },
        )
        both = build_briefing_job(user, "--no-model", expected_texts=["Standup"])
        news_only = build_briefing_job(user, "--no-model", "--skip", "calendar", expected_texts=["VAT return"])
        print_ratio("slow feed and calendar / slow feed", *measure_medians(both, news_only, round_count=3), 1.15)
