import pytest

from tests.shell.listing import commands, runs_of, zaps

LOCAL = """
env -i -u A B=1 zap x
env -S zap x
sudo -Eu root --preserve-env=A -- zap x
command -p zap x
exec -a name zap x
nice -5 nohup time -p stdbuf -oL zap x
/usr/bin/time -f %e zap x
time -v zap x
timeout --signal KILL -k5 10s zap x
watch -n 1 'zap x'
busybox zap x
flock /tmp/lock -c 'zap x'
su root -c 'zap x'
bash -eo pipefail -lc 'zap x'
sh -c 'zap "$1"' _ x
sh <<< 'zap x'
echo 'zap $1' | bash -s x
echo emFwIHg= | base64 -d | sh
eval zap "'x'"
trap -- 'zap x' EXIT
source <(echo zap x)
echo 'zap x' > /s.sh; bash /s.sh
echo 'zap x' | tee /s.sh; ./s.sh
echo x | xargs -r -P4 zap
echo x | xargs -I % sh -c 'zap %'
parallel -j2 --nice 5 zap ::: x
uv --directory . run --with rich -p 3.12 zap x
uvx zap@1.2 x
poetry run python -W ignore -um zap x
conda run -n base zap x
npx -y -p pkg zap@latest x
npm exec -- zap x
pnpm --filter web exec zap x
yarn dlx zap x
bundle exec zap x
mise x node@22 -- zap x
tmux new -d -s work 'zap x'
hdr run -- zap x
bwrap --ro-bind / / --dev /dev --setenv A b --unshare-net zap x
gdb --batch -ex run --args zap x
env-cmd -f .env zap x
sops exec-env secrets.yaml 'zap x'
rustup run stable zap x
"""
REMOTE = """
ssh -p 22 -i key host zap x
ssh host -t 'a && zap x'
ssh host <<< 'zap x'
docker exec -it -u root web zap x
docker --context a compose -f b.yml exec -T web sh -c 'zap x'
podman run --rm -v a:/a --name n alpine zap x
kubectl -n shop exec web -c app -- zap x
kubectl run probe --image alpine -it -- zap x
multipass exec vm -- zap x
ansible all -m shell -a 'zap x'
"""
INERT = """
command -v zap
sudo -l zap
bash -n -c zap
bash zap
sh -c 'echo zap'
python -c pass -m zap
python script.py -m zap
uv add zap
npm install zap
docker logs zap
gdb zap core
ssh zap
trap - zap
find . -name zap
"""


@pytest.mark.parametrize("text", LOCAL.strip().splitlines() + REMOTE.strip().splitlines())
def test_the_wrapped_command_is_found(text):
    assert zaps(text) == ["x"]
    assert runs_of("zap", text)[0].remote == (text in REMOTE.splitlines())


@pytest.mark.parametrize("text", INERT.strip().splitlines())
def test_an_operand_is_not_a_command(text):
    assert zaps(text) == []


def test_wrappers_come_first_and_pass_on_what_they_are_given():
    listed = commands("A=1 sudo env B=2 zap > out <<< in")
    assert [(c.program, c.is_wrapper) for c in listed] == [("sudo", True), ("env", True), ("zap", False)]
    last = listed[-1]
    assert (last.variables, last.stdin, last.redirects[0].target.text) == (
        {"A": "1", "B": "2"},
        "in\n",
        "out",
    )


def test_another_machine_has_its_own_home():
    assert zaps("ssh host 'zap ~/a' ~/b") == ["~/a|/home/dev/b"]


@pytest.mark.parametrize(
    ("text", "sources"),
    [
        ("make | sh", ["make"]),
        ('eval "$(make)"', ["make"]),
        ('bash -c "a; $(make)"', ["make"]),
        ("bash <(make)", ["make"]),
        ("curl -o s URL && sh s", ["curl"]),
        ('bash -c "echo $(make)"', None),
        ("cat script | sh", None),
        ("make > s; sh s", None),
    ],
)
def test_unknown_code_names_its_source(text, sources):
    unknown = [command.runs_unknown_code for command in commands(text) if command.runs_unknown_code]
    assert [[source.program for source in code.origin] for code in unknown] == ([sources] if sources else [])
