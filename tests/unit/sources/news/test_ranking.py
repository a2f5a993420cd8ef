import pytest

from morning.sources.news.ranking import is_same_title


@pytest.mark.parametrize(
    "first_title, second_title, expected",
    [
        ("Rust 1.88 released", "Rust 1.89 released", False),
        ("Postgres adds support for async IO on Linux", "Postgres drops support for async IO on Linux", False),
        ("The new cache layer is safe for shared hosts", "The new cache layer is not safe for shared hosts", False),
        ("Rust 1.88 Released!", "rust 1.88 is released", True),
        ("Vite adds a faster bundler", "Vue adds a faster bundler", False),
        ("Anthropic announces a faster model", "Anthropic announces a faster model today", True),
        ("Anthropic announces a faster model", "Anthropic announces a faster model 5", False),
    ],
)
def test_title_comparison_tolerates_extra_words_but_not_changed_meaning(first_title, second_title, expected):
    assert is_same_title(first_title, second_title) is expected
