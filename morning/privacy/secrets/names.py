"""Finds values that a name such as `DB_PASS` or "the API key" marks as secret, in assignments and in sentences."""

import re
from collections.abc import Iterator
from string import ascii_letters, digits

from morning.privacy.secrets.formats import is_public_identifier
from morning.privacy.secrets.values import (
    UUID_PATTERN,
    Span,
    find_keywords,
    is_ordinary_value,
    is_password_like,
    is_random,
)

_KEYWORDS = ("pass", "pw", "key", "token", "secret", "cred", "auth", "bearer", "psk", "pin", "salt", "pepper", "_pat")
_CONTEXT_LENGTH = 60
_SENTENCE_LENGTH = 120  # How far after a name its value may start.
_MAX_VALUE_LENGTH = 200  # Only this much is classified. The rest of a longer secret is redacted with it.
_MAX_QUALIFIER_LENGTH = 16
_NAME_CHARACTERS = f"{ascii_letters}{digits}_.-"
_MIN_VALUE_LENGTH = 4
_MIN_TOKEN_LENGTH = 12
_MIN_UNLINKED_TOKEN_LENGTH = 16
_MIN_UNLINKED_PASSWORD_LENGTH = 8

# The keyword must end the name, apart from a suffix: `token_count` and `password_file` hold no secret.
_NAME = r"""(?x)
    (?: (?P<password>pass(?:w(?:or)?d|wort|phrase|code)?|pwd?|psk) | (?P<pin>pin(?:[ _-]?code)?) | (?P<key>key)
      | token|secret|cred(?:ential)?|auth(?:orization)?|bearer|salt|pepper|_pat
    )s?(?:[_-]?(?:\d\d?|v\d|prod(?:uction)?|staging|dev|test|live|old|new|value|base|b64|base64|hex|data|plain))?(?![\w-])
"""
_SECRET_KEY_QUALIFIER = (
    r"(?:api|access|secret|private|master|signing|encryption|license|auth|account|app|admin)[ _.-]?$"
)
_PUBLIC_QUALIFIER = r"""(?x)
    (?: (?<![a-z])(?:by|com|sur|tres|mon|tur|hot|s|o|un|first|second|multi|max|min|num|pad|eos|bos|unk|row)
      | primary|foreign|sort|partition|cache|idempotency|public|publishable|object|s3|routing|dedupe?|lookup|site|gpg
      | page|next|continuation|design|cancellation|input|output|total|project|issue|translation|i18n|host|ssh
    )[ _.-]?$
"""
_VALUE = (
    r"""(?:\\?(?P<quote>["'`“‘])(?P<quoted>[^\n"'`][^\n]*?)\\?(?:(?P=quote)|[”’])|["'`]?(?P<bare>[^\s"'`][^\s"`]*+))"""
)
_ASSIGNMENT = rf"""(?x)
    (?P<operator>
        (?:\\?["'`\]*]){{0,2}}(?:\s?:\s?(?:str|string|String|&str))?[ \t]{{0,20}}
        (?::=|=>|->|[?]?=(?!=)|:(?!:)|：)\*{{0,2}}
      | ["']\s?, | > | ["']?,?\s{{1,20}}"?value"?[:=] | [ \t]
    )(?P<space>[ \t]{{0,20}})(?:(?i:bearer|basic|token|bot|apikey)\ (?=\S{{8}}))?(?:b(?=["']))?{_VALUE}
"""
_LINK = r"(?:\b(?:is|was|be|to|now|still|it's|its|use|try|are|ist|with|as)|[:=→—–]|->|\s-)\s{0,3}$"
_LICENSE_KEY = r"[A-Z\d]{4,6}(?:-[A-Z\d]{4,6}){3,}"
_TRAILING_NAME = r"""(?<!\S)(\S{6,}+) (?:as|is|for) (?:the|my|your|our|a|its) (?:[\w-]+ ){0,3}$"""


def find_named_secrets(text: str, lowercase: str) -> Iterator[Span]:
    for index, _ in find_keywords(lowercase, _KEYWORDS):
        if name := re.compile(_NAME).match(lowercase, index):
            yield from _find_values(text, name)


def _find_values(text: str, name: re.Match[str]) -> Iterator[Span]:
    context = text[max(0, name.start() - _CONTEXT_LENGTH) : name.start()]
    prefix = context[len(context.rstrip(_NAME_CHARACTERS)) :]
    qualifier = (context if name["key"] else prefix)[-_MAX_QUALIFIER_LENGTH:].lower()
    if qualifier and re.search(_PUBLIC_QUALIFIER, qualifier) and not (name["password"] and prefix[-1] in "_.-"):
        return
    if span := _find_assigned_value(text, name, context, prefix):
        yield span
    elif not prefix.islower() or not prefix.isalpha() or name["key"]:
        yield from _find_values_in_sentence(text, name, context)


def _get_value(match: re.Match[str]) -> tuple[int, str]:
    """Return the index and text of the value that `_VALUE` matched, without the punctuation that follows it."""
    if match["quoted"]:
        return match.start("quoted"), match["quoted"]
    value = re.split(r"</|[&;,](?=[A-Za-z][\w -]{1,30}=)|\\n|',", match["bare"], maxsplit=1)[0]
    return match.start("bare"), value.rstrip(".,;:)]}'\\?") or value


def _find_assigned_value(text: str, name: re.Match[str], context: str, prefix: str) -> Span | None:
    """Return the span of the secret that directly follows `name`. `prefix` is the part of the name before it."""
    match = re.compile(_ASSIGNMENT).match(text, name.end(), name.end() + _MAX_VALUE_LENGTH)
    if not match or (match["operator"].endswith(",") and not match["quoted"]):
        return None
    start, value = _get_value(match)
    if len(value) < _MIN_VALUE_LENGTH or is_ordinary_value(value) or re.match(r"--?[a-z-]+(?:=|$)", value):
        return None
    full_name, operator, end = prefix + text[name.start() : name.end()], match["operator"], start + len(value)
    is_quoted_password = match["quoted"] and name["password"] and name[0] != "pass" and " " not in value
    if operator.isspace() and not full_name.startswith("-") and not is_quoted_password:
        is_secret = _is_secret_in_sentence(value, name, is_linked=True) and not is_public_identifier(value, "")
    elif name["pin"]:
        is_secret = value.isdigit()
    elif name["key"] and not re.search(_SECRET_KEY_QUALIFIER, context.lower()):
        is_variable = bool(prefix) and full_name.isupper()
        is_secret = _is_random_token(value) or (is_variable and is_password_like(value) and ":" not in value)
    elif is_password_like(value):
        is_secret = (" " not in value or bool(name["password"])) and not _is_resource_name(value, name)
    elif name["password"] or name[0].startswith(("secret", "key")):
        is_last = text[end : end + 1] in ("", "\r", "\n")
        is_secret = _is_plain_password(value, full_name, match, is_last=is_last)
    else:
        is_secret = _is_random_token(value) or (value.isdigit() and len(value) >= _MIN_TOKEN_LENGTH)
    return (start, end) if is_secret else None


def _is_resource_name(value: str, name: re.Match[str]) -> bool:
    """Return whether `value` is lowercase words with a version, such as `color-blue-500`, after a token's name."""
    return not name["password"] and bool(re.fullmatch(r"(?:[a-z]+[_.:/-])+v?\d{1,3}|[a-z]+\d", value))


def _is_plain_password(value: str, full_name: str, match: re.Match[str], *, is_last: bool) -> bool:
    """Return whether `value`, which has no digit or symbol, is a password and not a variable or the next word."""
    operator, lowercase_name = match["operator"], full_name.lower()
    if re.fullmatch(r"[A-Z]+(?:_[A-Z]+)+", value) or (operator.endswith((",", ">")) and "=" not in operator):
        return operator == ">" and match.string.startswith("</", match.start("bare") + len(value))
    if lowercase_name in ("pass", "pwd", "secret", "secrets") and not (match["quoted"] and " " not in value):
        return value.isalpha() and is_random(value)
    if " " in value:
        return not re.search(r"(?i)pass|secret|key|\b(?:is|must|not|your|the)\b", value)
    if match["quoted"] or value.isdigit() or (operator == "=" and full_name.isupper()):
        return True
    if re.search(r"(?i)_|(?:pass(?:word)?|pwd?|key|secret|token|str|hash)$", value) and not value.isalpha():
        return False
    if re.search(r"[a-z](?:Pass(?:word)?|Pwd?|Key|Secret|Token|Str|Hash)$", value):
        return False
    if (operator == "=" and not match["space"]) or full_name.startswith("--") or re.match(r"(?:[A-Za-z]+-){2}", value):
        return True
    is_config_key = not full_name.isalpha() or match.string.endswith(f"  {full_name}", 0, match.start())
    return is_last and is_config_key and "pass" in lowercase_name


def _is_random_token(value: str) -> bool:
    if len(value) < _MIN_TOKEN_LENGTH or " " in value:
        return False
    return bool(re.fullmatch(rf"{UUID_PATTERN}|(?:0x)?[0-9a-fA-F]+", value)) or is_random(value)


def _find_values_in_sentence(text: str, name: re.Match[str], context: str) -> Iterator[Span]:
    """Yield the secrets in the rest of the sentence after `name`, and in "use VALUE as the password"."""
    if re.search(" (?:as|is|for) ", context) and (trailing := re.search(_TRAILING_NAME, context)):
        value = trailing[1].strip("\"'`")
        if _is_secret_in_sentence(value, name, is_linked=True):
            start = text.rfind(value, 0, name.start())
            yield start, start + len(value)
    sentence = re.split(r"[.!?] (?!(?i:it|here|use|try))|(?<!:)\n", text[name.end() : name.end() + _SENTENCE_LENGTH])[0]
    for word in re.finditer(r"(?:(?<=\s)|(?<=\s\())(?:[\"'`“‘]|(?=[^\s\d]{0,40}[\d@#$%^&!A-Z]|\S{12}))\S", sentence):
        index, before = name.end() + word.start(), sentence[: word.start()]
        match = re.compile(_VALUE).match(text, index, index + _MAX_VALUE_LENGTH)
        if not match:
            continue
        start, value = _get_value(match)
        is_linked = bool(re.search(_LINK, before))
        is_stated = bool(name["password"] and name[0] != "pass" and re.search(r"(?:\bis|\bis now|:) $", before))
        is_phrase = is_stated and (match["quoted"] or re.fullmatch(r"(?:[a-z]+-){3,}[a-z]+|\d{6,}", value))
        is_passphrase = is_phrase and not is_ordinary_value(value) and not re.search(r"(?i)pass|_", value)
        is_token = _is_secret_in_sentence(value, name, is_linked=is_linked) and not is_public_identifier(value, before)
        if is_passphrase or is_token:
            yield start, start + len(value)


def _is_secret_in_sentence(value: str, name: re.Match[str], *, is_linked: bool) -> bool:
    """`is_linked` is true if `value` follows `name` directly, or follows a word such as "is"."""
    if name["pin"]:
        return is_linked and bool(re.fullmatch(r"\d{4,8}", value)) and name[0] != "pins"
    if " " in value or is_ordinary_value(value) or re.match(r"[a-z_-]{3,}=[\w$<]|[A-Z_]{3,}=[\w$<]", value):
        return False
    is_hash = re.fullmatch(rf"[0-9a-f]{{7,12}}|[0-9a-f]{{40}}|{UUID_PATTERN}", value)
    if is_hash and not is_linked:
        return False
    if (name["password"] and name[0] != "pass") or (name[0].startswith(("cred", "secret")) and not value.islower()):
        if is_linked:
            return is_password_like(value) and not re.fullmatch(r"(?:[a-z]+[_-])+(?:v?\d|[a-z]+\d?)", value)
        has_all_classes = all(re.search(pattern, value) for pattern in ("[a-z]", "[A-Z]", r"\d"))
        if len(value) >= _MIN_UNLINKED_PASSWORD_LENGTH and has_all_classes and re.search(r"[!@#$%^&*]|\d\d$", value):
            return True
    is_identifier = re.fullmatch(r"[a-z]+(?:[A-Z][a-z]+)+V?\d?|[a-z\d]+(?:[_/-][a-z\d]+)+", value)
    if name[0] == "pass" and is_linked and is_password_like(value) and not (is_hash or is_identifier):
        return not re.search("[=/]|^[a-z_]+$", value)
    if re.fullmatch(_LICENSE_KEY, value):
        return is_random(value)
    min_length = _MIN_TOKEN_LENGTH + bool(is_hash) if is_linked else _MIN_UNLINKED_TOKEN_LENGTH
    return bool(re.search(rf"[^\s_./:-]{{{min_length}}}|{UUID_PATTERN}", value)) and _is_random_token(value)
