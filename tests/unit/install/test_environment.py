import os

import pytest

from morning.install.environment import build_job_environment, list_differing_variables, list_withheld_variables


@pytest.mark.parametrize(
    "name, value, is_inherited",
    [
        ("AWS_PROFILE", "work", True),
        ("ANTHROPIC_DEFAULT_OPUS_MODEL", "arn:aws:bedrock:eu-west-1:123456789012:inference-profile/k3m9xq7w2z1p", True),
        ("ANTHROPIC_BEDROCK_BASE_URL", "https://vpce-0a1b2c3d4e5f60718-ab12cd34.bedrock.test", True),
        ("CLAUDE_CODE_USE_VERTEX", "1", True),
        ("ANTHROPIC_VERTEX_PROJECT_ID", "acme-prod-482913", True),
        ("CLOUD_ML_REGION", "europe-west1", True),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/keys/service-account.json", True),
        ("CLAUDE_CODE_USE_FOUNDRY", "1", True),
        ("ANTHROPIC_FOUNDRY_BASE_URL", "https://acme.foundry.test/anthropic/v1", True),
        ("CLAUDE_CODE_SKIP_FOUNDRY_AUTH", "1", True),
        ("ALL_PROXY", "socks5://proxy.test:1080", True),
        ("ALL_PROXY", "socks5://sam:pw@proxy.test:1080", False),
        ("https_proxy", "sam:pw@proxy.test:8080", False),
        ("https_proxy", "http://sam:p/w@proxy.test:8080", False),
        ("ANTHROPIC_BASE_URL", "https://gateway.test/v1?code=abc", False),
        ("ANTHROPIC_VERTEX_BASE_URL", "https://gateway.test/" + "0a1b" * 6 + "/v1", False),
        ("GOOGLE_APPLICATION_CREDENTIALS", '{"type": "service_account"}', False),
        ("AWS_SECRET_ACCESS_KEY", "plain", False),
        ("AWS_BEARER_TOKEN_BEDROCK", "plain", False),
    ],
)
def test_job_inherits_provider_settings_and_names_withheld_secrets(user, monkeypatch, name, value, is_inherited):
    monkeypatch.setattr(os, "environ", user.env | {"CLAUDE_CODE_USE_BEDROCK": "1", name: value})
    assert build_job_environment().get(name) == (value if is_inherited else None)
    assert list_withheld_variables() == ([] if is_inherited else [name])


@pytest.mark.parametrize(
    ("job_variables", "expected"),
    [
        ({"AWS_REGION": "eu-west-1", "PATH": "/other"}, []),
        ({"AWS_REGION": "us-east-1"}, ["AWS_REGION"]),
        ({"AWS_PROFILE": "work"}, ["AWS_PROFILE", "AWS_REGION"]),
    ],
)
def test_added_changed_and_removed_variables_differ_except_path(user, monkeypatch, job_variables, expected):
    job_environment = build_job_environment() | job_variables
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    assert list_differing_variables(job_environment) == expected
