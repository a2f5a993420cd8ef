"""`completion`, and the `complete` that its scripts call.

typer's scripts are not used: they show no descriptions in bash, and pass them to `eval` in zsh.
"""

from contextlib import suppress
from typing import Annotated, Any, Literal

import typer

from morning.cli.options import get_current_time
from morning.core.config import WEEKDAY_NAMES
from morning.core.config_file import load_config
from morning.core.errors import MorningError
from morning.privacy.sanitization import sanitize_prose
lazy from morning.commands.item_states import list_stored_loops

app = typer.Typer(rich_markup_mode=None)

_MAX_DESCRIPTION_LENGTH = 60
_MULTIPLE_ID_COMMANDS = ("done", "dismiss", "reopen")
_SINGLE_ID_COMMANDS = ("snooze", "resume", "now")
_SCRIPTS_BY_SHELL = frozendict(
    bash=r"""_morning() {
  local line lines=()
  while IFS= read -r line; do
    lines+=("$line")
  done < <(morning complete -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
  # A single match is inserted, as is each match in menu completion (types 37 and 42), so those get no description.
  if [[ ${#lines[@]} -le 1 || $COMP_TYPE == 37 || $COMP_TYPE == 42 ]]; then
    COMPREPLY=("${lines[@]%%$'\t'*}")
  else
    COMPREPLY=("${lines[@]/$'\t'/  }")
  fi
}
complete -o default -F _morning morning""",
    zsh=r"""_morning() {
  local line
  local -a candidates
  for line in ${(f)"$(morning complete -- "${(@Q)words[2,CURRENT]}" 2>/dev/null)"}; do
    candidates+=("${${line//:/\\:}/$'\t'/:}")
  done
  _describe morning candidates || _files
}
compdef _morning morning""",
    fish=r"""function __morning_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    morning complete -- $words[2..] "$current" 2>/dev/null
end
complete -c morning -f -a '(__morning_complete)'
complete -c morning -n '__fish_seen_subcommand_from import' -F""",
)


@app.command("completion")
def print_completion_script(shell: Annotated[Literal["bash", "zsh", "fish"], typer.Argument(metavar="SHELL")]) -> None:
    """Print the completion script for bash, zsh or fish.

    Save it, and source it from ~/.bashrc, or from ~/.zshrc after compinit. For fish, save it as
    ~/.config/fish/completions/morning.fish.
    """
    print(_SCRIPTS_BY_SHELL[shell])


@app.command("complete")
def print_candidates(context: typer.Context, words: list[str]) -> None:
    """Print the completions of the last of WORDS."""
    *previous_words, prefix = words
    with suppress(MorningError):  # An error message would corrupt the line being edited.
        for value, description in _list_candidates(context.find_root().command, previous_words, prefix).items():
            if value.startswith(prefix):
                print(*filter(None, (value, sanitize_prose(description, _MAX_DESCRIPTION_LENGTH))), sep="\t")


def _list_candidates(command: Any, words: list[str], prefix: str) -> dict[str, str]:
    subcommands = command.list_commands(None) if hasattr(command, "commands") else []
    if words and words[0] in subcommands:
        return _list_candidates(command.get_command(None, words[0]), words[1:], prefix)
    if prefix.startswith("-"):
        return {name: "" for parameter in command.params for name in parameter.opts if name.startswith("--")}
    if subcommands:
        names = (name for name in subcommands if name.startswith(prefix) and name != "complete")
        return {name: command.get_command(None, name).get_short_help_str(_MAX_DESCRIPTION_LENGTH) for name in names}
    if command.name in _MULTIPLE_ID_COMMANDS or (command.name in _SINGLE_ID_COMMANDS and not words):
        facts = list_stored_loops(load_config(), get_current_time(), is_open=command.name != "reopen")
        return {fact.id: fact.text for fact in facts if fact.id not in words}
    if command.name in ("loops", "add", "now") and words[-1:] == ["--project"]:
        facts = list_stored_loops(load_config(), get_current_time(), is_open=True)
        return {fact.project.name: "" for fact in facts if fact.project.name}
    if (command.name, len(words)) in (("show", 0), ("snooze", 1)):
        return dict.fromkeys(("yesterday" if command.name == "show" else "tomorrow", *WEEKDAY_NAMES), "")
    return {}
