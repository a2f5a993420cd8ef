"""A repository's config, and which of its commits are the user's."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from morning.core.checkout import Checkout, build_project
from morning.core.project import Project
from morning.system.git import run_git

_GITHUB_APP_EMAIL_SUFFIX = "+claude[bot]@users.noreply.github.com"
_CLAUDE_EMAIL = "noreply@anthropic.com"


@dataclass(frozen=True)
class Repository:
    checkout: Checkout  # The one in which git runs.
    author_emails: set[str]
    settings: list[tuple[str, str]]  # The git config, in order of increasing precedence.
    config_paths: set[Path]  # The files that `settings` came from.

    @property
    def directory(self) -> Path:
        return self.checkout.directory

    @property
    def main_directory(self) -> Path:
        return self.checkout.main_directory

    @property
    def remote_url(self) -> str:
        return next(iter(self.list_remote_settings("url")), "")

    @property
    def project(self) -> Project:
        return build_project(self.checkout)

    @property
    def mailmap_paths(self) -> list[Path]:
        names = [".mailmap", *(value for key, value in self.settings if key == "mailmap.file")]
        return [self.directory / os.path.expanduser(name) for name in names]

    def list_remote_settings(self, name: str) -> list[str]:
        return [value for key, value in self.settings if key.startswith("remote.") and key.endswith(f".{name}")]

    def select_user_contacts(self, contacts: Iterable[str]) -> set[str]:
        """Return those of `contacts`, each "Name <email>", that the mailmap gives the same email as the user."""
        settings = dict(self.settings)
        own_contacts = [
            f"{name} <{email}>" for email in self.author_emails for name in ("", settings.get("user.name", ""))
        ]
        unmapped = mapped = list({*contacts, *own_contacts})
        if "mailmap.blob" in settings or any(map(os.path.exists, self.mailmap_paths)):
            mapped = run_git(self.directory, "check-mailmap", "--stdin", input_lines=unmapped).split("\n")
        mapped_emails = dict(zip(unmapped, map(parse_email, mapped), strict=False))
        own_emails = {mapped_emails[contact] for contact in own_contacts}
        return {
            contact
            for contact, email in mapped_emails.items()
            if email in own_emails or parse_email(contact) in self.author_emails
        }


def parse_email(contact: str) -> str:
    return contact.rpartition("<")[2].removesuffix(">").lower()


def is_claude_contact(contact: str) -> bool:
    email = parse_email(contact)
    return email == _CLAUDE_EMAIL or email.endswith(_GITHUB_APP_EMAIL_SUFFIX)


def open_repository(checkout: Checkout, authors: Sequence[str]) -> Repository:
    """Read the git config of `checkout`. `authors` are the user's email addresses besides `user.email`."""
    fields = run_git(checkout.directory, "config", "--list", "--show-origin", "-z").split("\0")
    settings = [entry.partition("\n")[::2] for entry in fields[1::2]]
    file_origins = {origin for origin in fields[::2] if origin.startswith("file:")}
    paths = {checkout.directory / origin.removeprefix("file:") for origin in file_origins}
    emails = {email.strip().lower() for email in (*authors, dict(settings).get("user.email", ""))} - {""}
    return Repository(checkout, emails, settings, paths)
