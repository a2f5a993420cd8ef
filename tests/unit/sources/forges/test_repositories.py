import pytest

from morning.sources.forges.repositories import parse_remote_url


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("git@github.com:Acme/API.git", "acme/api"),
        ("https://sam:token@github.com/acme/api.js/", "acme/api.js"),
        ("ssh://git@ssh.github.com:443/acme/api.git", "acme/api"),
        ("git@github.com-work:acme/api", "acme/api"),
        ("work:acme/api.git", "acme/api"),
        ("work:acme/backend/api.git", "acme/backend/api"),
        ("git@gitlab.com:acme/api.git", None),
        ("https://notgithub.com/acme/api", None),
        ("/srv/acme/api.git", None),
        ("../acme/api", None),
    ],
)
def test_remote_url_maps_to_repository_on_host(url, expected):
    remote = parse_remote_url(url)
    assert (remote.repository if remote and remote.matches_host("github.com", "github") else None) == expected
