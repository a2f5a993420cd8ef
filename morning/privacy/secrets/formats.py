"""Finds long tokens that have a vendor's format, or that are random and not a hash or another public identifier."""

import re
from collections.abc import Iterator
lazy import binascii

from morning.privacy.secrets.values import Span, is_placeholder, is_random

_MIN_TOKEN_LENGTH = 18
_MIN_RANDOM_LENGTH = 24  # Shorter random strings are mostly record ids, so they need a name or a prefix.
_MIN_PREFIXED_RANDOM_LENGTH = 30  # The same, after an unknown prefix such as `cus_`.
_CONTEXT_LENGTH = 40
_TOKEN_MASK = bytes(ord("x" if re.match(rb"[\w+/=.~:-]", bytes([code])) else " ") for code in range(256))

# These are distinctive enough to match in the middle of a word.
_UNAMBIGUOUS_FORMAT = r"""(?x)
    sk-ant-[a-z]{3,5}\d\d-[\w-]{8,} | gh[pousr]_[A-Za-z0-9]{16,} | github_pat_\w{20,} | AIza[\w-]{30,}
  | A[KS]IA[A-Z0-9]{16} | AGE-SECRET-KEY-1\w{20,} | pypi-Ag[\w-]{20,} | GOCSPX-[\w-]{16,}
  | eyJ(?<![\w-]eyJ)[\w-]{8,}+\.[\w-]{2,}\.[\w.-]*[\w-]
"""
_PREFIXED_FORMAT = r"""(?x)(?<![A-Za-z0-9])(?:
    (?: (?:sk|xai|pplx|nvapi|tvly|csk|fc|pa|key|xkeysib|xsmtpsib|xox[a-z]|xapp|gl(?:pat|ptt|rt|dt|cbt|ft|soat)
          |PMAK|NRAK|NRII|sq0(?:atp|csp)|pul|pat-(?:na|eu)\d|sdk|tskey|dop|waka|CFPAT)-
      | (?:[sr]k|whsec|hf|npm|gsk|r8|lin_(?:api|oauth)|ntn|secret|shp(?:at|ca|pa|ss)|do[opr]_v1|sbp|sb_secret|dckr_pat
          |glsa|glc|sntry[su]|pscale|nfp|rubygems|figd|lsv2|pcsk|phx|ops|fo1|fm[12]|rnd|napi|bkua|CCIPAT|tfp|sgp|pat|pnu
          |vercel|hcloud|api_key|apikey|token|access|ATCTT|pk_secret)_
      | (?:ya29|SG|hv[sbr]|dp\.(?:st|pt|sa|ct)|sl|sk|\w{14}\.atlasv1)\. | 1//0
    )(?P<body>[\w.+/=-]{10,}[\w=])
  | (?P<whole>dapi[0-9a-f]{32}|SK[0-9a-f]{32}|[0-9a-f]{32}-us\d\d?|\d{8,10}:[\w-]{35}(?![\w-])|AT(?:ATT|BB)[\w=-]{20,}
      | pat\w{14}\.[0-9a-f]{64}|[MNO][\w-]{22,27}\.[\w-]{6}\.[\w-]{27,}|[\w.~-]{3}\dQ~[\w.~-]{30,}|LTAI\w{12,})
)"""
_PUBLIC_PREFIX = r"""(?x)
    (?:sha\d+|md5)- | pk[_.] | Qm\w{44}$ | AAAA[BCE] | iVBOR | (?:PR|I|IC|R|U|MD)_kw
  | ABCDEFGH | abcdefgh | 0123456789(?:abcdefg|ABCDEFG)
  | (?:toolu|srvtoolu|msg|req|call|chatcmpl|resp|run|thread|asst|file|cs|pi|ch|cus|sub|price|evt|user|org|dpl|prj)[_-]
"""
_PUBLIC_CONTEXT = r"""(?x)
    (?: sha-?\d*|h1|md5|hash|digest|checksum|integrity|fingerprint|etag|nonce|cursor|base64(?=,)|commit|revision|cid
      | (?<![a-z])(?:u?u?id|doc|document|sheet|address|wallet|trace|request|build)|public[ _-]?key|pubkey
    )s?(?:\ is)?["'`]?[ :=,#]{1,3}["'`]?$
"""


def find_formatted_secrets(text: str, lowercase: str) -> Iterator[Span]:
    mask, end = lowercase.encode().translate(_TOKEN_MASK) + b" ", 0
    while (start := mask.find(b"x" * _MIN_TOKEN_LENGTH, end)) >= 0:
        end = mask.find(b" ", start)
        if not re.compile(r"[A-Z0-9]").search(text, start + 1, end):
            continue
        for match in re.compile(_UNAMBIGUOUS_FORMAT).finditer(text, start, end):
            if not is_placeholder(match[0]) and not match[0].endswith("EXAMPLE"):
                yield match.span()
        for match in re.compile(_PREFIXED_FORMAT).finditer(text, start, end):
            if match["whole"] or _is_vendor_token_body(match["body"]):
                yield match.span()
        yield from _find_random_tokens(text, start, end)


def _is_vendor_token_body(body: str) -> bool:
    """Return whether `body` has a long random part, unlike the rest of a branch name such as `sk-1234-add-retry`."""
    parts = re.findall(r"[A-Za-z0-9]{12,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}", body)
    return (any(map(is_random, parts)) or _is_mixed_case_random(body)) and not is_placeholder(body)


def _is_mixed_case_random(value: str) -> bool:
    return bool(re.search("[a-z][A-Z0-9]", value) and re.search("[A-Z][a-z]|[a-z][A-Z]", value)) and is_random(value)


def _find_random_tokens(text: str, start: int, end: int) -> Iterator[Span]:
    for match in re.compile(rf"[\w+/-]{{{_MIN_RANDOM_LENGTH},}}={{0,2}}").finditer(text, start, end):
        value, context = match[0], text[max(0, match.start() - _CONTEXT_LENGTH) : match.start()]
        body = re.sub(r"^(?:[a-z]{2,}[_-])+", "", value)
        if (
            len(body) >= (_MIN_RANDOM_LENGTH if body == value else _MIN_PREFIXED_RANDOM_LENGTH)
            and _is_mixed_case_random(body)
            and not _is_path(value, context)
            and not _is_compound_name(body)
            and not is_public_identifier(value, context)
            and not _is_encoded_text(value)
        ):
            yield match.span()


def is_public_identifier(value: str, context: str) -> bool:
    """Return whether the prefix of `value`, or the end of the `context` before it, marks a hash or a record id."""
    words = re.sub(r"(?<=[a-z])(?=I[dD])", " ", context).lower()
    return bool(re.match(_PUBLIC_PREFIX, value) or re.search(_PUBLIC_CONTEXT, words))


def _is_path(value: str, context: str) -> bool:
    """Return whether `value` is part of a path or a link. Base 64 also has slashes, but no words between them."""
    if re.search(r"://\S*$", context) and not context.endswith("="):
        return True
    words = re.findall(r"(?<![^/])[A-Za-z][a-z_-]{2,}(?=/)", value)
    return len(words) > 1 or (bool(words) and value.lstrip("/").startswith(words[0]) and not is_random(words[0]))


def _is_compound_name(value: str) -> bool:
    """Return whether `value` is short parts between separators, as in `Q3-2026_Report-v2-x86_64`."""
    parts = re.split(r"[_/+-]", value)
    return not any(len(part) >= _MIN_TOKEN_LENGTH // 2 and _is_mixed_case_random(part) for part in parts)


def _is_encoded_text(value: str) -> bool:
    """Return whether `value` is the base 64 of harmless text, such as a pagination cursor or a GraphQL id."""
    try:
        decoded = binascii.a2b_base64(value + "==").decode("ascii").strip()
    except ValueError:
        return False
    is_credential = re.search(r"(?i)pass|secret|token|key|^[a-z][\w.@-]*:(?!\d+$)[^\s:]+$|://\S*@", decoded)
    return decoded.isprintable() and not is_credential and not (decoded.isalnum() and is_random(decoded))
