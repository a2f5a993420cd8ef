"""The entry point."""

import gc
import sys

lazy from morning import hook
lazy from morning.cli.app import run_cli


def main() -> None:
    if sys.argv[1:] == ["hook"]:  # It runs at the start of every Claude Code session, so it must not load typer.
        hook.run_hook()
        return
    gc.set_threshold(200_000)  # A short process creates few cycles, and collecting them is a tenth of its time.
    try:
        run_cli()
    finally:
        gc.freeze()  # Skips the collection at exit.


if __name__ == "__main__":
    main()
