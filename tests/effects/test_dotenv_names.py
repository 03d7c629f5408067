"""The code and the `secrets` pack agree on which files are dotenv files."""

import pytest

from hdr.path_kinds import is_dotenv
from tests.effects.judge import rules

SECRET = """.env .env.prod .env.distributor .env.district .env.nondefault .env-ci .env_ci prod.env dist.env
    .dev.vars .envrc.local apps/web/.env.local .dev.vars.staging""".split()
NOT_SECRET = """.env.example .env.local.sample .env.dist .env.defaults .env.tpl .env.schema example.env
    .env.md .env.py .envrc .environment env.txt .dev.vars.example .env.example.local .env-examples
    sample_app.env .env.example2 .env.sample~""".split()


@pytest.mark.parametrize("name", SECRET)
def test_the_names_in_a_dotenv_file_may_be_listed_but_not_its_values(busy, name):
    assert is_dotenv(name)
    assert rules(busy, f"cat {name}") == ["secrets.env-file"]
    assert rules(busy, f"cut -d= -f2 {name}") == ["secrets.env-file"]
    assert rules(busy, f"cut -d= -f1 {name}") == []
    assert rules(busy, f"source {name} && env") == ["secrets.print"]


@pytest.mark.parametrize("name", NOT_SECRET)
def test_secrets_may_not_be_copied_to_a_name_that_anyone_may_read(busy, name):
    assert not is_dotenv(name)
    assert rules(busy, f"cat {name}") == []
    assert "secrets.env-file" in rules(busy, f"cp .env {name}")


def test_a_sourced_envrc_may_set_secrets(busy):
    assert rules(busy, "source .envrc && env") == ["secrets.print"]
