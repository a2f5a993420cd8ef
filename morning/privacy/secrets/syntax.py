"""Finds secrets by their position in a URL, a command line, a header, an SQL statement or a key file."""

import re
from collections.abc import Iterator

from morning.privacy.secrets.values import (
    Span,
    find_keywords,
    is_ordinary_value,
    is_password_like,
    is_placeholder,
    is_random,
)

_MAX_MATCH_LENGTH = 2000
_MAX_USERINFO_LENGTH = 300
_MIN_TOKEN_LENGTH = 12

_ARGUMENT = r"""(?:'([^'\n]{3,})'|"([^"\n]{3,})"|([^\s'"`-][^\s'"`]{2,}))"""
_OPTIONS = r"[^\n|;]{0,200}?\s"
_USER_AND_PASSWORD = r"""["']?[^\s:'"]*:([^\s'"`]{3,})"""
# Each pattern is matched at its keyword, ignoring case outside `(?-i:)`. Its last matched group is the secret.
_PATTERNS = frozendict(
    {
        "mysql": rf"\w+{_OPTIONS}(?-i:-p)(?!\d+:\d){_ARGUMENT}",
        "mariadb": rf"[\w-]+{_OPTIONS}(?-i:-p)(?!\d+:\d){_ARGUMENT}",
        "mongo": rf"mongo(?:sh|dump|restore|export|import)?(?= -| mongodb| \S+ -u){_OPTIONS}-p (?!\d+:\d){_ARGUMENT}",
        "sshpass": rf"sshpass -p ?{_ARGUMENT}",
        "redis-cli": rf"redis-cli{_OPTIONS}(?:-a|auth) {_ARGUMENT}",
        "sqlcmd": rf"sqlcmd{_OPTIONS}(?-i:-P) ?{_ARGUMENT}",
        "sqlplus": r"sqlplus (?:-\w+ )?\w+/([^\s@]{3,})",
        "ldap": rf"ldap[a-z]+{_OPTIONS}(?-i:-w) {_ARGUMENT}",
        "zip ": rf"zip(?= ){_OPTIONS}(?-i:-P) {_ARGUMENT}",
        "7z": rf"7z[az]?(?= ){_OPTIONS}-p{_ARGUMENT}",
        "smbclient": rf"""smbclient{_OPTIONS}-U ?["']?[^\s%]+%([^\s'"]+)""",
        "htpasswd": rf"htpasswd -\w*b\w* \S+ \S+ {_ARGUMENT}",
        "rabbitmqctl": rf"rabbitmqctl (?:add_user|change_password) \S+ {_ARGUMENT}",
        "openssl": rf"openssl{_OPTIONS}(?:-k |-pass(?:in|out)? pass:){_ARGUMENT}",
        "echo ": rf"echo (?:-n )?{_ARGUMENT} ?\| ?(?:sudo (?-i:-S)|(?:sudo )?chpasswd|[^\n|]*(?:-stdin|--with-token))",
        "login": rf"login(?= ){_OPTIONS}(?-i:-p) {_ARGUMENT}",
        " -u": rf" (?-i:-[uU]) ?(?![\w$]+:(?:\d+|root|\$\S+)(?:\s|$)|\S*://|\+|\$\(){_USER_AND_PASSWORD}",
        "-user": rf"(?:(?<=-)|(?<=proxy))-user[ =](?![\w$]+:(?:\d+|root|\$\S+)(?:\s|$)|\$\(){_USER_AND_PASSWORD}",
        "identified ": rf"identified (?:with \w+ )?by (?=['\"]|\S*\d){_ARGUMENT}",
        "secret set": rf"secret set{_OPTIONS}(?:-b|--body|--value)[ =]{_ARGUMENT}",
        "auth": r"""auth\w{0,12}(?: ?[=:] ?)?\(["'][^"'\n]*["'], ?["']([^"'\n]{3,})["']""",
        "hooks.": r"hooks\.(?:slack\.com/\w+|zapier\.com/hooks/catch)/(?!T0+/)([\w/-]{12,})",
        "webhook": r"webhook(?:s/\d{10,}/|\.office\.com/\w+/)([\w@/-]{12,})",
    }
)
_LOGIN_PAIR = r"""(?ix)(?:log\ ?in|sign\ in|cred(?:ential)?s|user(?:name)?/pass\w*)\b[^\n/]{0,50}?
    [\s:]["'`]?[\w.@-]+["'`]?(?:\ /\ |[/:]|\ and\ |\ with\ )["'`]?([^\s"'`]{5,}[^\s"'`.,)])"""
_SESSION_PARAMETER = (
    r"""(?ix)(?:sig(?:nature)?|sess(?:ion)?(?:_?id)?|sid|code|jwt|cookie:\ [\w.-]+)=([^\s&;"'<>)]{12,})"""
)
_USERINFO = r"""(?x)
    (?P<user>[^\s:/?#\[\]"'<>]*)(?::(?!\d{1,5}[/?#])(?P<password>[^\s"<>]*?))?@(?=[\w\[$.{-]+(?:[:/?\s"'`,;)\]}]|$))
"""
_PRIVATE_KEY = r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?s:.*?)(?:-----END [A-Z0-9 ]{0,50}-----|\Z)"
_PASSWORD_FILE_ROW = r":(?:5432|6432):[\w*-]+:[\w*-]+:(\S{4,})"


def find_syntax_secrets(text: str, lowercase: str) -> Iterator[Span]:
    if "PRIVATE KEY" in text:
        yield from (match.span() for match in re.finditer(_PRIVATE_KEY, text))
    if "432:" in text:
        yield from (match.span(1) for match in re.finditer(_PASSWORD_FILE_ROW, text) if not is_placeholder(match[1]))
    if "@" in text:
        yield from _find_userinfo(text)
    for start, end in find_keywords(lowercase, _PATTERNS):
        match = _match_at(f"(?i){_PATTERNS[lowercase[start:end]]}", text, start)
        if match and match.lastindex and not is_placeholder(match[match.lastindex]):
            yield match.span(match.lastindex)
    yield from _find_login_passwords(text, lowercase)
    if "=" in text:
        yield from _find_session_parameters(text, lowercase)


def _find_login_passwords(text: str, lowercase: str) -> Iterator[Span]:
    for start, _ in find_keywords(lowercase, ("login", "log in", "sign in", "cred", "user/pass")):
        match = _match_at(_LOGIN_PAIR, text, start)
        if match and is_password_like(match[1]) and not is_ordinary_value(match[1]) and "/" not in match[1]:
            yield match.span(1)


def _find_session_parameters(text: str, lowercase: str) -> Iterator[Span]:
    for start, _ in find_keywords(lowercase, ("sig", "sess", "sid=", "code=", "jwt=", "cookie: ")):
        match = _match_at(_SESSION_PARAMETER, text, start)
        is_parameter = match and re.search(r"(?i)[?&;]|cookie|php|jsess", text[max(0, start - 30) : start + 6])
        if match and is_parameter and is_random(match[1]) and not is_placeholder(match[1]):
            yield match.span(1)


def _match_at(pattern: str, text: str, index: int) -> re.Match[str] | None:
    return re.compile(pattern).match(text, index, index + _MAX_MATCH_LENGTH)


def _find_userinfo(text: str) -> Iterator[Span]:
    """Yield the credentials before the host of each URL, and of each `user:password@host:port` without a scheme."""
    for _, start in find_keywords(text, ("://",)):
        match = re.compile(_USERINFO).match(text, start, start + _MAX_USERINFO_LENGTH)
        if match and _has_secret(match["user"], match["password"]):
            yield start, match.end() - 1
    for index, _ in find_keywords(text, ("@",)):
        if _match_at(r"@(?:tcp\(|[\w.-]+:\d{2,5}\b)", text, index):
            word = re.split(r"""[\s"'=]""", text[max(0, index - _MAX_USERINFO_LENGTH) : index])[-1]
            user, _, password = word.partition(":")
            if password and not password.startswith("//") and _has_secret(user, password):
                yield index - len(password), index


def _has_secret(user: str, password: str | None) -> bool:
    return bool(password and not is_placeholder(password)) or (len(user) >= _MIN_TOKEN_LENGTH and is_random(user))
