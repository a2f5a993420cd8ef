from datetime import date

from support.soak import FAULTS, SoakSimulation


def test_two_weeks_with_faults_report_each_event_once_and_lose_no_loop(user, model, github, gitlab):
    events = {
        date(2027, 3, 10): "clock ahead",
        date(2027, 3, 17): "Asia/Tokyo",
        date(2027, 3, 18): "off",
        date(2027, 3, 20): "clock behind",
    }
    simulation = SoakSimulation(
        user,
        model,
        github,
        gitlab,
        seed=3,
        start_date=date(2027, 3, 8),
        day_count=14,
        events=events,
        days_per_fault=1.4,
    ).run_all_days()
    print(*sorted(simulation.metrics.items()), f"Peak state size: {max(simulation.state_sizes)}", sep="\n")
    assert not simulation.failures, "\n".join(simulation.failures)
    for fault in FAULTS:
        assert simulation.metrics[f"faults: {fault}"] > 0, f"fault {fault!r} was not injected"
    assert simulation.metrics["commits reported"] > 20
    assert simulation.metrics["stories reported"] > 10
    assert simulation.metrics["changes reported"] > 2
    assert simulation.metrics["commitments checked on their due date"] > 2
    assert simulation.metrics["transcripts deleted"] > 0
    assert simulation.metrics["page rewrites checked"] > 2
    assert (user.state_directory / "state.format-2.db").exists()
