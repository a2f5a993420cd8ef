import pytest
from support.secret_corpus import HYPHENATED_TOKEN, SHORT_TOKEN

from morning.privacy.url_tokens import format_url_label, redact_url_tokens


@pytest.mark.parametrize("token", [SHORT_TOKEN, HYPHENATED_TOKEN, "qzkxwvbtrmpl", "4821-0937-5566"])
@pytest.mark.parametrize(
    "path", ["/{}/feed.xml", "/rss/{}.xml", "/private-{}/basic.ics", "/feed?u={}", "/a/b/tags.atom?u={}"]
)
def test_url_token_is_absent_from_label_and_links(token, path):
    url = "https://news.test" + path.format(token)
    assert token not in format_url_label(url) + redact_url_tokens(url, f"https://news.test/{token}/post")
    assert format_url_label(url).startswith("news.test")
    assert token in redact_url_tokens("https://news.test/feed.xml", f"https://news.test/{token}/post")


@pytest.mark.parametrize(
    "label",
    [
        "github.com/anthropics/claude-code/releases.atom",
        "github.com/benbjohnson.atom",
        "git.test/aws/aws-sdk-js-v3/releases.atom",
        "git.test/team/wkhtmltopdf/tags.atom",
        "news.test/tag/aws-sdk-js-v3/feed",
        "news.test/better-auth/release-notes/feed",
        "reddit.com/r/MachineLearning/.rss",
        "code.claude.com/docs/en/settings-reference.md",
        "news.test/private-equity/2026-11-10/web3-engineering",
        "news.test/private/podcasts.xml",
    ],
)
def test_label_of_public_url_is_complete(label):
    assert format_url_label(f"https://{label}") == label
