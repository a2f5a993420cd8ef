import pytest

from morning.privacy.local_paths import remove_local_paths


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Fix /data/my api/src/fx.py:12.", "Fix src/fx.py:12."),
        ("Clean /data/my api.", "Clean my api."),
        ("Read ~/Downloads/rates.csv, then /tmp/out/log.txt", "Read rates.csv, then log.txt"),
        ('Open "/Users/sam/My Files/plan.md" (file:///home/sam/a.html)', 'Open "plan.md" (a.html)'),
        ("Search /Users/sam", "Search ~"),
        (
            "Add GET /v1/users, /home and https://x.example/home/a",
            "Add GET /v1/users, /home and https://x.example/home/a",
        ),
    ],
)
def test_local_paths_are_removed_and_routes_are_kept(text, expected):
    assert remove_local_paths(text, ["/data/my api", ""]) == expected
