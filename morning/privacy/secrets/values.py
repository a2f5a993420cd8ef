"""Locates keywords, and classifies a candidate value as random, password-like, a placeholder or another literal."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from string import ascii_lowercase

type Span = tuple[int, int]

UUID_PATTERN = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"

# For each letter from a to z, the letters that commonly follow it in English words and identifiers.
_FOLLOWERS = """bcdfgiklmnprstuvwxy aeilorsuy acehiklortuy adeiorsuy abcdefgilmnpqrstvwxy aefilortu aeghilnorsu aeiortu
abcdefglmnoprstvz aeosu aeis adeilostuy abeilmopsu acdefgiknostuvy abcdfgiklmnoprstuvw aehiloprstu lu acdegikmnorstuvy
acehiklopqstuy acehilmoprstuy abcdegilmnprst aeio aehinors ceipt elmnops aeo"""
_COMMON_BIGRAMS = frozenset(
    first + second for first, followers in zip(ascii_lowercase, _FOLLOWERS.split(), strict=True) for second in followers
)
# Shares of common bigrams. Random letters of one case average 0.39, random base 62 0.21, and identifiers over 0.7.
_MAX_RANDOM_SHARE = 0.5
_MAX_RANDOM_SHARE_IN_LOWERCASE = 0.66
_MIN_RANDOM_PAIRS = 4
_MAX_SAMPLE_LENGTH = 200
_MIN_PASSWORD_LENGTH = 6

_PLACEHOLDER = r"""(?x)
    \[redacted | \$[{(] | \$(?:[A-Z_][A-Z\d_]*|[a-z_]+|[a-z]+(?:[A-Z][a-z]+)+|\d|env:\w+)(?:$|[/:.\\]) | [#]?\{[\w{ .]
  | %\w+%$ | (?:%(?:\(\w+\))?[sdvq]\W?)+$
  | <[\w /.-]+(?:>|$) | \[[A-Za-z_ -]+(?:\]|$) | !(?:Ref|Sub|vault|secret|env|GetAtt)\b
  | [\w-]{0,16}(?:\*{3}|•{3}|[xX]{4}|\.{3}|…)[*•xX._-]*\w{0,4}$ | \W+$ | __\w+__$ | @[a-z_.]+@$
  | (?:op|vault|arn|ssm|file|env|secretsmanager):
  | (?i:(?:[a-z]+[_-]){0,3}(?:your|insert|replace|example|placeholder|dummy|fake|sample|redacted
        |change[_-]?me)[a-z_-]*$)
  | (?i:(?:(?:my|the|some|test)[_-]?)?(?:api[_-]?)?(?:pass(?:word)?|passwd|pwd|token|key|value)(?:[_-]?here)?$)
  | (?i:(?:true|false|none|null|nil|undefined|yes|no|on|off|todo|tbd|n/a|str|string|required|optional|hidden)$)
"""
_LITERAL = r"""(?x)
    \d{4}-\d\d(?:-\d\d(?:T[\d:.+Z-]+)?)?$ | \d{1,4}[./-]\d{1,2}(?:[./-]\d{1,4})?$ | \d\d?:\d\d\w{0,2}$
  | \d{1,2}-?[A-Za-z]{3}-?\d{2,4}$ | [v^~]?\d+(?:\.[\dx]+)+(?:-[a-z]+[.\d]*)?$
  | \d[\d,._]*-?(?:[a-zA-Z]{1,2}|%|(?:min|sec|hour|day|week|month|year|bit|byte|char(?:acter)?|digit)s?)$
  | [a-z+]+:// | (?:~|\.\.?|[A-Z]:)[/\\] | /[a-z._-]+(?:/|$) | (?:[a-z._-]+/){2} | [a-z]+/[a-z._-]+[a-z\d._-]*$
  | [\w./-]+\.(?:pem|key|crt|pub|p12|json|ya?ml|toml|txt|env|md|py|[jt]sx?|go|rs|rb|java|sh|html|com|io|org)(?::\d+)*$
  | [\w.+-]+@[a-z\d-]+(?:\.[a-z\d-]+)*\.[a-z]{2,}$ | (?:[a-z][\w/-]*)?[#]\d{1,6}(?<=\d)(?<!\#20\d\d)$ | [A-Z]{2,10}-\d+$
  | (?i:(?:sha|md|aes|rsa|hs|rs|es|ed|argon|pbkdf|base|utf|oauth|x|fido|ipv|uuid|u?int|ec|wpa|tls|rfc|auth)-?\d+
        (?:id?|d)?(?:[-_][a-z]+\d*)*$ | (?:1password|k8s|i18n|log4j|bcrypt\w*)$)
"""
_EXPRESSION = r"""(?x)
    [(\[{](?:["'\])}]|[a-z_]+[.,)\]]|$) | [a-z]\d\d[a-z]+\(
  | [&*:@]?[A-Za-z_]+\d{0,3}(?:(?:\??\.|::|->)[A-Za-z_]\w*)*!?(?:[(\[](?:$|["'\])]|[\w.]+(?:$|[\]),(\[=]))|<[A-Z])
  | [&*]?[A-Za-z_]+(?:(?:\??\.|::|->)[A-Za-z_]+\d{0,2})+!?$
"""


def find_keywords(lowercase: str, keywords: Iterable[str]) -> Iterator[Span]:
    """Yield the span of each occurrence in `lowercase` of each of `keywords`, grouped by keyword."""
    for keyword in filter(lowercase.__contains__, keywords):
        end = 0
        while (start := lowercase.find(keyword, end)) >= 0:
            end = start + len(keyword)
            yield start, end


def is_random(value: str) -> bool:
    """Return whether few of the adjacent letters and digits in `value` form bigrams that words have."""
    pair_count = common_count = 0
    for part in re.findall(r"[A-Za-z0-9]{2,}", value[:_MAX_SAMPLE_LENGTH]):
        for first, second in pairwise(part):
            if not (first.isdigit() and second.isdigit()):
                pair_count += 1
                starts_word = first.islower() and second.isupper()
                common_count += not starts_word and (first + second).lower() in _COMMON_BIGRAMS
    max_share = _MAX_RANDOM_SHARE_IN_LOWERCASE if value.islower() else _MAX_RANDOM_SHARE
    return pair_count >= _MIN_RANDOM_PAIRS and common_count <= pair_count * max_share


def is_placeholder(value: str) -> bool:
    """Return whether `value` is a variable reference, a template field, a mask or a keyword."""
    return bool(re.match(_PLACEHOLDER, value))


def is_ordinary_value(value: str) -> bool:
    """Return whether `value` is a placeholder, a date, a quantity, a path, an algorithm or a code expression."""
    return is_placeholder(value) or bool(
        re.match(_LITERAL, value) or (re.match(_EXPRESSION, value) and not is_random(re.split(r"[(\[]", value)[0]))
    )


def is_password_like(value: str) -> bool:
    """Return whether `value` differs from a word or an identifier, by a digit, a symbol or random letters."""
    if len(value) < _MIN_PASSWORD_LENGTH or not re.search("[A-Za-z]", value):
        return False
    return bool(re.search(r"[\d@#$%^&]|[!*+=?~].|[a-z][A-Z].*!", value)) or (value.isalpha() and is_random(value))
