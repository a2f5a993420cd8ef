"""Time the paths that call the model, with the real CLI and instant scripted replies."""

import json
import shutil
from dataclasses import replace
from datetime import UTC, datetime

import inputs
from cost import DAYS, build_reply, write_inputs
from feeds import serve_feeds
from inputs import HOUR, NOW
from jobs import build_briefing_job, create_previous_day_state, create_user, run_untimed
from measure import Job, measure_medians, print_ratio
from support.model import ScriptedModel, find_claude_binary
from support.user import NOW as REFERENCE_TIME
from support.web import WebServer


def benchmark_model_overhead():
    """Time a run with one model call, and count calls. Session analysis is off, since `models` measures it."""
    with create_user() as user, serve_feeds(user, 5), WebServer() as web, ScriptedModel().serve(user) as model:
        inputs.generate_workload(user, 5, 30)
        user.configure(sessions={"model": ""})
        user.configure(monitor={"changelog": web.add_route("/changelog", "## 1.0.0\n- First\n")})
        # A fake `claude` records its arguments, system prompt and stdin, so that the call can be timed in isolation.
        user.install_fake_program(
            "claude",
            "import shutil; shutil.copy(sys.argv[-1], os.path.expanduser('~/system.md'))\n"
            "open(os.path.expanduser('~/stdin'), 'w').write(sys.stdin.read())",
        )
        state = create_previous_day_state(user)
        run_untimed(user, "run", "--force", "--daily")
        claude_path = user.bin_directory / "claude"
        claude_path.unlink()
        claude_path.symlink_to(find_claude_binary())
        claude_job = Job(
            [claude_path, *user.get_program_calls("claude")[0][:-1], user.home / "system.md"],
            user.env,
            lambda stdout: not json.loads(stdout)["is_error"],
            cwd=user.home / "tmp",
            stdin=(user.home / "stdin").read_text(),
        )
        briefing_job = build_briefing_job(user, expected_texts=["commits"], initial_state=state)
        total_time, claude_time = measure_medians(briefing_job, claude_job)
        print_ratio("Typical run, excluding Claude Code time / target", total_time - claude_time, 1, 1)

        def count_model_calls():
            model.api.requests.clear()
            briefing_job.measure_seconds()
            return len(model.api.requests)

        print_ratio("Calls besides analysis, a quiet day / target", count_model_calls(), 1, 1, "")
        web.add_route("/changelog", "## 1.0.1\n- Second\n## 1.0.0\n- First\n")
        user.write_session(["we use pytest now"], at=datetime.fromtimestamp(NOW - HOUR, UTC).isoformat())
        memory_path = user.get_project_directory("/Users/sam/code/api") / "memory/MEMORY.md"
        user.write_file(memory_path, "- Tests use unittest\n")
        print_ratio("Calls besides analysis, prompts and a release / target", count_model_calls(), 3, 1, "")


def benchmark_model_paths():
    """Print the time that session analysis, memory and the monitor each add to a heavy day, with their calls."""
    with create_user() as user, WebServer() as web, ScriptedModel().serve(user) as model:
        (user.bin_directory / "claude").symlink_to(find_claude_binary())
        write_inputs(user, web, DAYS[-1])
        model.script = build_reply
        user.env["REFERENCE_TIME"] = REFERENCE_TIME
        state = shutil.copytree(user.state_directory, user.home / "initial-state")

        def build_job(request_key, *skipped_sources):
            """Build a run that is valid only if it sends a request with `request_key`."""
            job = build_briefing_job(user, *(f"--skip={name}" for name in skipped_sources), initial_state=state)

            def validate_output(stdout):
                request_data = model.get_request_data(request_key)
                model.api.requests.clear()
                return request_data and job.validate_output(stdout)

            return replace(job, validate_output=validate_output)

        briefing_time, sessions_time, memory_time, monitor_time, total_time = measure_medians(
            build_job("facts", "sessions", "memory", "monitor"),
            build_job("loops", "memory", "monitor"),
            build_job("projects", "sessions", "monitor"),
            build_job("changes", "sessions", "memory"),
            build_job("loops"),
        )
        print_ratio("With sessions and their analysis / briefing call only", sessions_time, briefing_time)
        print_ratio("With memory / briefing call only", memory_time, briefing_time)
        print_ratio("With the monitor / briefing call only", monitor_time, briefing_time)
        print_ratio("With all three / briefing call only", total_time, briefing_time)
