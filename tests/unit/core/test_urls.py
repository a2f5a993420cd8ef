import pytest

from morning.core.urls import canonicalize_url


@pytest.mark.parametrize(
    ("url", "stored_form"),
    [
        ("https://www.x.test/post/?utm_source=a&id=1&b=2#comments", "x.test/post?['b=2', 'id=1']#"),
        ("https://x.test/view?ref=release-2&source=retry.py#v2", "x.test/view?['']#v2"),
        ("http://x.test", "x.test?['']#"),
    ],
)
def test_canonical_url_equals_the_one_in_stored_keys(url, stored_form):
    assert canonicalize_url(url) == stored_form
