import base64
import hashlib
import json
import string
import sysconfig
from pathlib import Path

import pytest

from hdr.output.filtering import filter_text
from hdr.secrets.masking import count_markers, mask, redact
from tests.output.samples import TOKEN, noise_of

CAPITALS = string.ascii_uppercase + string.digits
HEX = "0123456789abcdef"
VALUE = noise_of(40, seed=2)
KEY_LINES = [noise_of(64, seed=seed) for seed in range(5)] + ["Zm9vYmFy=="]
HEADER, FOOTER = (f"-----{edge} RSA PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))
KEY = "\n".join([HEADER, *KEY_LINES, FOOTER]) + "\n"
TOKENS = [
    TOKEN,
    "github" + f"_pat_{noise_of(22)}_{noise_of(59)}",
    "glpat" + f"-{noise_of(20)}",
    "AKIA" + noise_of(16, CAPITALS),
    "sk" + f"-{noise_of(48)}",
    "sk" + f"-ant-api03-{noise_of(12)}_{noise_of(12)}-{noise_of(9)}",
    "sk" + f"_live_{noise_of(24)}",
    "xoxb" + f"-1234567890-1234567890-{noise_of(24)}",
    "AIza" + noise_of(35),
    "npm" + f"_{noise_of(36)}",
    "pypi" + f"-AgEIcHlwaS5vcmc{noise_of(60)}",
    "hf" + f"_{noise_of(34)}",
    "glcbt" + f"-64_{noise_of(20)}",
    "ABSK" + f"QmVkcm9ja0FQSUtleS{noise_of(100)}",
    "dapi" + noise_of(32, HEX),
    "dp.st" + f".prd.{noise_of(43)}",
    "lsv2" + f"_pt_{noise_of(32, HEX)}_{noise_of(10, HEX)}",
    "xkeysib" + f"-{noise_of(64, HEX)}-{noise_of(16)}",
    "nfp" + f"_{noise_of(36)}",
    "ops" + f"_eyJ{noise_of(200)}",
    "1//" + f"0{noise_of(100)}",
    base64.b64encode(KEY.encode()).decode(),
    "SG" + f".{noise_of(22)}.{noise_of(43)}",
    "eyJ" + f"hbGciOiJIUzI1NiJ9.eyJ{noise_of(30)}.{noise_of(43)}",
]


@pytest.mark.parametrize("token", TOKENS, ids=lambda token: token[:7])
@pytest.mark.parametrize(
    "around", ["{}", "key={} next", '"a\\n{}"', "\x1b[32m{}\x1b[0m", "It is {}.", "%3D{}"]
)
def test_a_token_is_masked_wherever_it_stands(token, around):
    masked, number = mask(around.format(token))
    marker = masked[masked.index("[hdr-") : masked.index("]") + 1]
    assert (masked, number) == (around.format(marker), 1)
    assert mask(masked) == (masked, 0)


@pytest.mark.parametrize("start", ["7123456789" + ":AA", "abc" + "8Q~"])
def test_a_token_whose_sign_is_in_its_middle_is_masked(start):
    assert mask(start + noise_of(33)) == (f"{start[:-3]}[hdr-masked:token]", 1)


def test_a_long_text_hides_no_token():
    text = "an ordinary line\n" * 5000 + "\\n".join(TOKENS)
    assert mask(text)[1] == len(TOKENS)


@pytest.mark.parametrize("value", [VALUE, noise_of(32, HEX), noise_of(43) + "="])
@pytest.mark.parametrize(
    "form",
    [
        "DEPLOY_TOKEN={}\n",
        '"Env": ["DB_PASSWORD={}"]',
        "    JWT_SECRET: {}\n",
        '{{"access_token":"{}","expires_in":3600}}',
        '\\"apiKey\\":\\"{}\\"',
        "machine example.com login me password {}\n",
        '"auth": "{}"',
        "> PRIVATE-TOKEN: {}\r\n",
        "[(b'authorization', b'Bearer {}')]",
        "map[Authorization:[Bearer {}]]",
        '"Authorization"=>"Basic {}"',
        "Server=db;Password={};",
        "    token: {}\n",
        "<password>{}</password>",
        "Cookie: sessionid={}; theme=dark",
    ],
)
def test_a_random_value_after_a_secrets_name_is_masked(form, value):
    assert mask(form.format(value)) == (form.format("[hdr-masked:credential]"), 1)


def test_colour_in_the_middle_does_not_hide_a_token():
    assert mask(f"a:\x1b[01;31m\x1b[K{TOKEN[:4]}\x1b[m\x1b[K{TOKEN[4:]}") == (
        "a:[hdr-masked:github-token]",
        1,
    )


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("postgres://app:hunter2@db:5432/shop", "postgres://app:[hdr-masked:password]@db:5432/shop"),
        ("redis://:p@ss-w0rd@cache", "redis://:[hdr-masked:password]@cache"),
        (f"https://{VALUE}@example.com/a.git", "https://[hdr-masked:token]@example.com/a.git"),
        (f"https://example.com/?a=1&token={VALUE}&b", "https://example.com/?a=1&token=[hdr-masked:token]&b"),
        (f"> Authorization: Bearer {VALUE}\r\n", "> Authorization: Bearer [hdr-masked:credential]\r\n"),
        (f"aws_secret_access_key = {VALUE}", "aws_secret_access_key = [hdr-masked:credential]"),
        (f'İ "SecretAccessKey": "{VALUE}",', 'İ "SecretAccessKey": "[hdr-masked:credential]",'),
    ],
)
def test_surroundings_give_a_credential_away(text, masked):
    assert mask(text) == (masked, 1)


@pytest.mark.parametrize(
    "text",
    [
        KEY,
        KEY.replace("\n", "\r\n"),
        json.dumps({"private_key": KEY, "client": "shop"}),
        "".join(f"{number:5}| {line}\n" for number, line in enumerate(KEY.splitlines())),
        "".join(f"+{line}\n" for line in KEY.splitlines()),
        "".join(f'    "{line}\\n" +\n' for line in KEY.splitlines()),
        KEY.replace(HEADER, f"{HEADER}\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00FF\n"),
        KEY.replace("\n", " "),
        "\n".join([HEADER, *KEY_LINES[:3]]),
        "\n".join([*KEY_LINES[2:5], FOOTER]),
    ],
)
def test_a_private_key_is_masked_and_lines_keep_their_numbers(text):
    masked, _ = mask(f"before\n{text}\nafter")
    assert [line for line in KEY_LINES if line in masked] == []
    assert masked.count("\n") == text.count("\n") + 2
    assert masked.startswith("before\n")
    assert masked.endswith("\nafter")


@pytest.mark.parametrize(
    "text",
    [
        hashlib.sha1(b"a").hexdigest(),
        f"sha256:{hashlib.sha256(b'a').hexdigest()}",
        "id 123e4567-e89b-12d3-a456-426614174000",
        f'"integrity": "sha512-{base64.b64encode(hashlib.sha512(b"a").digest()).decode()}"',
        '"resolved": "https://registry.example.com/@babel/core/-/core-7.0.0.tgz?x=1"',
        "git+ssh://git@example.com:org/repo.git#0123456789abcdef0123456789abcdef01234567",
        "postgres://user:password@localhost postgres://postgres:postgres@db",
        "f'https://{user}:{password}@host' https://a:${TOKEN}@h https://a:$PASS@h https://%s:%s@h",
        "https://user:<password>@host https://user:****@host https://user:PASSWORD@host",
        "ghp_" + "x" * 36 + " sk-your-api-key-goes-right-here sk-proj-" + "X" * 40,
        'class="sk-fading-circle-with-a-long-name" task-0123456789abcdefghijABCDEF npm_config_user_agent',
        'headers["Authorization"] = "Bearer " + access_token_for_the_user',
        "authorization = buildAuthorizationHeaderValue(request)",
        f'"nextPageToken": "{VALUE}", NEXT_PAGE_TOKEN={VALUE} NEXT_PUBLIC_API_KEY={VALUE} cacheKey: {VALUE}',
        f"checksum/secret: {noise_of(64, HEX)}\nAppAuth: {noise_of(40, HEX)}",
        'PublicKeyToken=b77a5c561934e089 "AWS::IAM::AccessKey": "62d91b17309e76c8"',
        "arn:aws:secretsmanager:us-west-2:123456789012:secret:MyTestSecret-a1b2c3",
        "secret: shop-database-5f7d8c9b6d\nsecret: projects/123456789012/secrets/db/versions/12",
        "password = base64EncodedCredentials\napiKey: process.env.OPENAI_API_KEY_V2",
        "sessionId: 123e4567-e89b-12d3-a456-426614174000",
        f"h1:AA{noise_of(33)}+abcdefg= secret_keyForTheApplicationThatWeUseInProduction",
        "postgresql://scott:tiger@db http://someone:somepassword@host",
        "Authorization: Bearer YOUR_ACCESS_TOKEN_1234",
        "password = hashlib.sha256(secret).hexdigest()\napi_key: str = settings.api_key",
        f'HEADER = "{HEADER}"\nFOOTER = "{FOOTER}"\n',
        f"-----BEGIN CERTIFICATE-----\n{KEY_LINES[0]}\n-----END CERTIFICATE-----",
    ],
)
def test_what_only_resembles_a_secret_stays(text):
    assert mask(text) == (text, 0)


def test_source_code_stays():
    library = Path(sysconfig.get_path("stdlib"))
    files = [
        path
        for package in ("http", "urllib", "email", "logging")
        for path in (library / package).glob("*.py")
    ]
    assert len(files) > 20
    assert [path.name for path in files if mask(path.read_text(errors="replace"))[1]] == []


def test_a_value_in_use_is_masked_unless_it_begins_as_a_placeholder(project):
    project.write(
        ".env", "A_SECRET=never-print-this-here\nB_SECRET=your-own-9f8e7d6c\nC_KEY=your_api_key_here\n"
    )
    assert mask(project.read(".env"), project.workspace())[1] == 2


def test_values_of_secret_names_in_env_files_are_masked(project):
    project.write(
        ".env",
        f"\ufeffexport API_KEY_EU='{VALUE}'\r\nDB_PASSWORD=correct-horse-battery # prod\n"
        "APP_NAME=a-long-shop-name\n"
        "ADMIN_PASSWORD=postgres\nTOKEN_URL=https://example.com/token\nSECRET_KEY=for-development-only\n"
        "DATABASE_URL=mysql://app:staple-9-Xylophone@db/shop\nKEY_FILE=/etc/shop/key.pem\n",
    )
    project.write(".env.example", "SECRET_KEY=for-development-only\n")
    project.write("apps/api/.env.local", 'SESSION_SECRET="a quoted # secret"\n')
    project.env["DEPLOY_TOKEN"] = "from-the-environment-7"
    secret = [
        VALUE,
        "correct-horse-battery",
        "staple-9-Xylophone",
        "a quoted # secret",
        "from-the-environment-7",
    ]
    plain = "a-long-shop-name postgres https://example.com/token for-development-only /etc/shop/key.pem"
    assert mask(" ".join([*secret, plain]), project.workspace()) == ("[hdr-masked:env-value] " * 5 + plain, 5)


@pytest.mark.parametrize(
    "command",
    [
        "API_KEY={} make deploy",
        "export DB_PASSWORD='{}'; run",
        'tool --password "{}" x',
        "tool --auth-token={} x",
        "tool --client-secret {}",
        "curl -H 'Authorization: Bearer {}' example.com",
        'curl -H "X-Api-Key: {}" example.com',
        "curl -u admin:{} example.com",
        """curl -d '{{"user": "a", "password": "{}"}}' example.com""",
        "mysql -u root -p{} shop",
        "sshpass -p {} ssh host",
        "docker login -u me -p {} example.com",
    ],
)
def test_the_journal_hides_what_a_name_gives_away(command):
    assert redact(command.format("abc12")) == command.format("[hdr-masked:secret]")


@pytest.mark.parametrize(
    "command",
    [
        "mkdir -p keys/auth && sort --key 2 tokens.txt",
        "API_KEY=$KEY tool --password-stdin --token-file token.txt --no-auth run",
        "git commit -m 'auth: check the password' --author=me",
        "docker run -p 80:80 -u 1000:1000 -e SSH_KEY=/run/key image",
        "grep -rn 'token == other' src",
        "mkdir -p src/login mongo && cp -pr library/ x && grep -w ldapsearch a",
        "echo hello | tee login.txt; git commit -m 'fix: set token expiry'",
        "gh secret set NAME < key.txt; gh secret list; aws configure set region eu-west-1",
        "pytest tests/test_auth.py::test_token -k password",
    ],
)
def test_the_journal_keeps_ordinary_commands(command):
    assert redact(command) == command


@pytest.mark.parametrize(
    "piece",
    [
        "sk-",
        " sk-",
        "eyJ",
        "://",
        "://a:b@",
        "?token=",
        "authorization:",
        HEADER,
        FOOTER,
        "key=",
        "token=aB3",
        "8Q~",
        " --token ",
        "[",
    ],
)
def test_repeated_fragments_do_not_stall_the_finders(piece):
    text = piece * (400_000 // len(piece))
    assert redact(text).endswith((piece[-1], "]"))


def test_only_whole_markers_count():
    assert count_markers("[hdr-masked:jwt] [hdr-masked:KIND] [hdr-masked:] [hdr-masked:env-value]") == 2


@pytest.mark.parametrize(
    "table",
    [
        "╔═══╗\n║ PGPASSWORD   │ {} ║\n║ PORT         │ 8080 ║\n",
        "PORT          8080\nSESSION_SECRET    {}\n",
        "DEPLOY_TOKEN\t{}\r\n",
        "| Name | Value |\n|---|---|\n| `API_KEY` | `{}` |\n",
        "Key         Value\n---         -----\npassword    {}\n",
        "Name         Slot    Value\n-----  ----  ----\nJWT_SECRET   False   {}\n",
        " id | email | api_key\n----+-------+----\n  1 | a@b.c | {}\n(1 row)\n",
        "+--+--+\n| Access Token | user |\n+--+--+\n| {} | ann  |\n",
        "-[ RECORD 1 ]-\nclient_secret | {}\n",
        "user,password\nann,{}\n",
        '"id","api_key","note"\r\n"1","{}",""\r\n',
        "User name,Secret access key\nann,{}\n",
    ],
)
def test_a_secret_in_a_table_is_masked(table):
    assert mask(table.format(VALUE)) == (table.format("[hdr-masked:credential]"), 1)


def test_the_rest_of_a_wrapped_cell_is_masked():
    table = f"║ API_KEY │ {VALUE} ║\n║         │ {VALUE[:7]} ║\n║ MODE    │ dev ║\n"
    masked, number = mask(table)
    assert (VALUE[:7] in masked, "dev" in masked, number) == (False, True, 2)


@pytest.mark.parametrize(
    "text",
    [
        f"NAME         DIGEST            CREATED AT\nPGPASSWORD   {noise_of(16, HEX)}  2d ago\n",
        f"   NAME       | DIGEST\n  ----|----\n   JWT_SECRET | {noise_of(64, HEX)}\n",
        f"commit   subject\n{noise_of(40, HEX)}   Rotate the token\n",
        "| API_KEY | the-key-of-the-service |\n| SECRET | ${{ secrets.S3_V2_KEY }} |\n",
        f"token_count,commit\n12,{noise_of(40, HEX)}\n",
        f"user, token\nann, {noise_of(12, HEX)}()\n",
        "\tPassword   s3v2.Base64Credentials\n",
        "const apiKey = opts.s3bEnv.S3B_API_KEY;",
        "apiKey: E2B_S3_V2_API_KEY",
        'const token = "sk' + '-ant-oat01-fake-oauth-token";',
        "sk" + "-ant-api03-some-other-account-key",
        "ghp" + "_abcdefghijklmnopqrstuvwxyz0123456789",
        "ghp" + "_testToken1234567890AbCd0987654321",
        "xoxb" + "-1234567890-1234567890-abcdefghijkl",
        "AKIA" + "IOSFODNN7EXAMPLE",
        "aws_secret_access_key = wJalrXUtnFEMI/K7MDENG/bPxRfiCY" + "EXAMPLEKEY",
        "sk" + "_test_4eC39HqLyjWDarjt" + "T1zdp7dc",
        "tests-pass: not run",
        "api-key: not set",
    ],
)
def test_tables_code_and_made_up_values_stay(text):
    assert (mask(text), redact(text)) == ((text, 0), text)


def test_generated_tokens_are_not_taken_for_made_up_ones():
    tokens = [f"ghp{'_'}{noise_of(36, seed=seed)}" for seed in range(1000)]
    tokens += ["AKIA" + noise_of(16, CAPITALS, seed=seed) for seed in range(1000)]
    tokens += [f"API_KEY=test_{noise_of(32, HEX, seed=seed)}" for seed in range(1000)]
    assert mask("\n".join(tokens))[1] >= len(tokens) - 1


@pytest.mark.parametrize(
    "command",
    [
        "gh secret set TOKEN --body {}",
        "gh secret set NAME -b'{}' --repo a/b",
        "gh secret set NAME --body={}",
        "echo {} | docker login -u me --password-stdin example.com",
        "printf '%s' \"{}\" | tr -d x |\n  helm registry login --password-stdin example.com",
        "docker login --password-stdin <<< '{}'",
        "bash -c 'echo -n {} | gh auth login --with-token'",
        "echo {} | sudo -S true",
        "echo {} | npx wrangler secret put NAME",
        "aws ssm put-parameter --name db \\\n  --value {}",
        "aws configure set aws_secret_access_key {}",
        "npm config set //example.com/:_authToken {}",
        "kubectl create secret generic db --from-literal={}",
        "fly secrets set DB={} -a shop",
        "security add-generic-password -s shop -w {}",
        "vault login {}",
        "zip -P {} a.zip a",
    ],
)
def test_the_journal_hides_what_a_command_gives_away(command):
    assert redact(command.format("abc12")) == command.format("[hdr-masked:secret]")


def test_the_journal_hides_a_generated_value_of_any_option():
    assert (
        redact(f"deploy -k {VALUE} --at {'ab12' * 10}") == f"deploy -k [hdr-masked:secret] --at {'ab12' * 10}"
    )


@pytest.mark.parametrize(
    "command",
    [
        "echo {} | docker login --password-stdin example.com",
        "P={}; echo $P | docker login --password-stdin example.com; rm -r ~",
        "export P={}; printenv P | docker login --password-stdin; make PASSWORD=$P",
        "V={}; gh secret set NAME --body $V && git push --force",
    ],
)
def test_no_state_holds_a_password(project, command):
    password = "horse-Battery-7"
    project.agent().judge(command.format(password))
    stored = [path.read_bytes() for path in project.state.rglob("*") if path.is_file()]
    assert project.journal("call")
    assert not any(password.encode() in content for content in stored)


@pytest.mark.parametrize(
    ("tool", "response"),
    [
        ("TaskOutput", '{"retrieval_status": "success", "task": {"output": "a\\nVALUE\\n", "exitCode": 0}}'),
        ("Agent", '{"content": [{"type": "text", "text": "VALUE"}], "prompt": "one\\ntwo"}'),
        ("Read", '{"type": "notebook", "file": {"cells": [{"source": "x = 1"}, {"source": "VALUE"}]}}'),
        (
            "mcp__db__query",
            '{"content": [{"type": "text", "text": "a"}], "structuredContent": {"a": "VALUE"}}',
        ),
    ],
)
def test_a_result_of_any_shape_is_masked_and_keeps_its_shape(project, tool, response):
    agent = project.agent()
    agent.before(tool, file_path="a.ipynb")
    answer = agent.send(
        "PostToolUse", **agent.last, tool_response=json.loads(response.replace("VALUE", TOKEN))
    )
    assert answer.output == json.loads(response.replace("VALUE", "[hdr-masked:github-token]"))


def test_masking_is_settled_before_shortening_starts(project, monkeypatch):
    order = []
    monkeypatch.setattr("hdr.output.shortening.shorten.shorten", lambda *_: order.append("shortening"))
    settings = {"mask": True, "shorten": True, "drop": [], "keep": []}
    rest = "\nan ordinary line" * 200
    filter_text(project.workspace(), settings, TOKEN + rest, is_content=False, on_masked=order.append)
    assert order == ["[hdr-masked:github-token]" + rest, "shortening"]
