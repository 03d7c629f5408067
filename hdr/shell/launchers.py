"""Programs that run another program, as data. `wrappers.py` reads it.

A key is a program, or a program and its subcommands. Options are written with spaces between them.

| field     | meaning                                                                          |
|-----------|----------------------------------------------------------------------------------|
| `valued`  | options that take a value                                                        |
| `paired`  | options that take two values                                                     |
| `chdir`   | options whose value is the folder in which the command runs                      |
| `script`  | options whose value is shell text                                                |
| `inert`   | options with which nothing runs                                                  |
| `shell`   | options with which a missing command means a shell that reads standard input     |
| `skips`   | how many operands come before the command                                        |
| `same`    | another key, which stands for this one                                           |
| `traits`  | any of those below                                                               |

| trait        | meaning                                                          |
|--------------|------------------------------------------------------------------|
| `group`      | only its subcommands run anything                                |
| `tools`      | a group that also runs `PACKAGE_TOOLS` by name                   |
| `mixed`      | options may follow operands                                      |
| `gnu`        | long options may be abbreviated                                  |
| `dashes`     | the command follows `--`                                         |
| `env`        | `NAME=value` may come before the command                         |
| `package`    | the program's name may carry a version                           |
| `python`     | it gives a script, or `-`, to Python                             |
| `joins`      | the words are joined into shell text                             |
| `splits`     | the words after a `script` option are further arguments          |
| `each`       | each word may be shell text                                      |
| `login`      | with no command, a shell reads standard input                    |
| `builtin`    | the command runs in the same shell                               |
| `background` | it returns while the command runs                                |
| `remote`     | the command runs on another machine or in a container            |
"""

_UV = (
    "--project --config-file --cache-dir --color --python -p --with -w --with-editable --with-requirements "
    "--from --extra --group --no-group --only-group --package --env-file --index --index-url -i "
    "--default-index --extra-index-url --find-links -f --python-preference --exclude-newer --resolution "
    "--prerelease --refresh-package --reinstall-package --upgrade-package -P --constraints -c --link-mode"
)
_NPM = "-p --package -w --workspace --registry --cache --userconfig --loglevel --node-options"
_PNPM = "-F --filter --package --reporter --loglevel --workspace-concurrency --resume-from"
_CONTAINER = "-e --env --env-file -u --user -w --workdir --detach-keys --index"
_NEW_CONTAINER = (
    "-v --volume --mount -p --publish --name --network --net --entrypoint --platform -h --hostname -l "
    "--label -m --memory --cpus --gpus --add-host --cap-add --cap-drop --device --dns --link --restart "
    "--pull --shm-size --security-opt --tmpfs --ulimit --volumes-from --pid --ipc --userns --group-add "
    "--log-driver --log-opt --runtime --expose --health-cmd --cidfile -a --attach --stop-timeout "
    "--network-alias --sysctl " + _CONTAINER
)
COMPOSE_OPTIONS = "-f --file -p --project-name --profile --env-file --project-directory --ansi --progress"
DOCKER_OPTIONS = "-H --host -c --context --config -l --log-level --tlscacert --tlscert --tlskey"
KUBECTL_OPTIONS = "-n --namespace --context --kubeconfig --cluster --user -s --server --as --token -v"
_GROUP = {"traits": "group"}
_DASHES = {"traits": "dashes"}

LAUNCHERS: dict[str, dict[str, str]] = {
    # The shell's own
    "command": {"inert": "-v -V", "traits": "builtin"},
    "builtin": {"traits": "builtin"},
    "exec": {"valued": "-a"},
    "noglob": {},
    "nocorrect": {},
    # Another user or environment
    "env": {
        "valued": "-u --unset -P -a --argv0",
        "chdir": "-C --chdir",
        "script": "-S --split-string",
        "traits": "env splits gnu",
    },
    "sudo": {
        "valued": "-u --user -g --group -h --host -p --prompt -C -R --chroot -r --role -t --type -T -U",
        "chdir": "-D --chdir",
        "inert": "-l --list -v --validate -V -K -e --edit",
        "shell": "-s --shell -i --login",
        "traits": "env gnu",
    },
    "doas": {"valued": "-u -a", "inert": "-C -L", "shell": "-s"},
    "pkexec": {"valued": "--user"},
    "run0": {"valued": "-u --user -g --group --setenv", "chdir": "-D --chdir"},
    "su": {"valued": "-s --shell -g -G", "script": "-c --command", "skips": "2", "traits": "mixed login"},
    "runuser": {"valued": "-u --user -g -G -s", "script": "-c --command", "traits": "mixed dashes"},
    "sg": {"script": "-c", "skips": "1", "traits": "joins"},
    "setpriv": {"valued": "--reuid --regid --groups --inh-caps --bounding-set"},
    "wsl": {"valued": "-d --distribution -u --user", "chdir": "--cd", "inert": "-l --list -t --unregister"},
    "gosu": {"skips": "1"},
    "fakeroot": {"valued": "-i -s -l"},
    "unshare": {"valued": "-S -G --map-user --map-group --propagation", "chdir": "-w --wd"},
    "chroot": {"skips": "1", "traits": "remote login"},
    "nsenter": {"valued": "-t --target -S -G", "traits": "remote"},
    "firejail": {},
    "bwrap": {
        "valued": "--dev --proc --tmpfs --dir --uid --gid --hostname --unsetenv --cap-add --cap-drop "
        "--remount-ro --perms --size --seccomp --mqueue",
        "paired": "--bind --bind-try --ro-bind --ro-bind-try --dev-bind --dev-bind-try --symlink --setenv",
        "chdir": "--chdir",
    },
    "proot": {"valued": "-r -R -S -b -m -q -k -i", "chdir": "-w"},
    "flatpak-spawn": {},
    "systemd-inhibit": {"valued": "--what --who --why --mode"},
    "su-exec": {"same": "gosu"},
    "chpst": {"valued": "-u -U -b -e -n -l -L -m -o"},
    "dumb-init": {},
    "setarch": {"skips": "1"},
    "tini": {},
    "ssh-agent": {"valued": "-a -t -E -P"},
    "dbus-run-session": {},
    "xcrun": {"valued": "-sdk --sdk --toolchain", "inert": "-f --find"},
    "winpty": {},
    "rlwrap": {"valued": "-C -f -H -s -S"},
    "sandbox-exec": {"valued": "-f -n -p -D"},
    "systemd-run": {"valued": "-u --unit -p --property -E --setenv --uid", "chdir": "--working-directory"},
    "cross-env": {"traits": "env"},
    "dotenv": {"valued": "-e -f --file -c -v"},
    "dotenv run": {},
    "dotenv-cli": {"same": "dotenv"},
    "env-cmd": {"valued": "-f --file -e --environments -r --rc-file"},
    "foreman": _GROUP,
    "foreman run": {"valued": "-e --env"},
    "sops": _GROUP,
    "sops exec-env": {"skips": "1", "traits": "joins"},
    "chamber": _GROUP,
    "chamber exec": _DASHES,
    "dotenvx": _GROUP,
    "dotenvx run": _DASHES,
    "direnv": _GROUP,
    "direnv exec": {"skips": "1"},
    "doppler": _GROUP,
    "doppler run": {"script": "--command", "traits": "mixed dashes"},
    "op": _GROUP,
    "op run": _DASHES,
    "infisical": _GROUP,
    "infisical run": {"script": "-c --command", "traits": "mixed dashes"},
    "railway": _GROUP,
    "railway run": {"valued": "-s --service -e --environment"},
    "aws-vault": _GROUP,
    "aws-vault exec": {"valued": "-d --duration --region", "skips": "1"},
    # Time, priority, buffering and tracing
    "nice": {"valued": "-n --adjustment", "traits": "gnu"},
    "ionice": {"valued": "-c --class -n --classdata", "inert": "-p -P -u"},
    "chrt": {"inert": "-p -m", "skips": "1"},
    "taskset": {"inert": "-p", "skips": "1"},
    "numactl": {"valued": "-C -N -m -i -p"},
    "prlimit": {"inert": "-p --pid"},
    "cpulimit": {"valued": "-l --limit", "inert": "-p -e"},
    "eatmydata": {},
    "faketime": {"skips": "1"},
    "retry": _DASHES,
    "sem": {"valued": "-j --jobs --id", "traits": "joins background"},
    "perf": _DASHES,
    "nohup": {},
    "setsid": {"traits": "background"},
    "time": {"valued": "-f --format -o --output"},
    "gtime": {"same": "time"},
    "timeout": {"valued": "-k --kill-after -s --signal", "skips": "1", "traits": "gnu"},
    "gtimeout": {"same": "timeout"},
    "stdbuf": {"valued": "-i -o -e --input --output --error", "traits": "gnu"},
    "unbuffer": {},
    "chronic": {},
    "caffeinate": {"valued": "-t -w"},
    "arch": {"valued": "-arch -d -e"},
    "watch": {"valued": "-n --interval -q --equexit", "traits": "joins"},
    "flock": {"valued": "-w --wait --timeout -E", "script": "-c --command", "skips": "1"},
    "script": {"valued": "-t -T -O -I -B -m -E", "script": "-c --command", "skips": "1"},
    "strace": {"valued": "-e -o -p -s -u -E -P -a -b -I -S -X"},
    "ltrace": {"valued": "-e -o -p -s -u -l -a -n"},
    "valgrind": {},
    "gdb": {"valued": "-ex -iex -x", "script": "--args", "traits": "mixed splits group"},
    "lldb": _DASHES,
    "xvfb-run": {"valued": "-n --server-num -s --server-args -e --error-file -f -p -w"},
    "proxychains": {"valued": "-f"},
    "proxychains4": {"same": "proxychains"},
    "torsocks": {},
    "sshpass": {"valued": "-p -f -d -P"},
    "busybox": {},
    "toybox": {},
    "shx": {},
    "coreutils": {},
    "rtk": {},
    "rtk proxy": {},
    "hdr": {"chdir": "--root", "traits": "group"},
    "hdr run": {},
    "tmux": {"valued": "-L -S -f", "traits": "group"},
    "tmux new-session": {"valued": "-s -n -t -x -y -e -F -f", "chdir": "-c", "traits": "joins background"},
    "tmux new": {"same": "tmux new-session"},
    "tmux new-window": {"same": "tmux new-session"},
    "screen": {
        "valued": "-S -t -c -p -h -Logfile",
        "inert": "-X -r -x -ls -list -wipe",
        "traits": "background",
    },
    "tmux send-keys": {"valued": "-t -N", "inert": "-X", "traits": "each background"},
    "tmux send": {"same": "tmux send-keys"},
    "at": {"valued": "-q -t -f", "skips": "9", "traits": "login background"},
    "batch": {"same": "at"},
    "hyperfine": {
        "valued": "-w --warmup -r --runs -n --export-json --export-markdown",
        "traits": "mixed each",
    },
    "concurrently": {
        "valued": "-n --names -c --prefix-colors -p --prefix -s --success",
        "traits": "mixed each",
    },
    "nodemon": {"script": "-x --exec", "traits": "mixed group"},
    "watchexec": {"valued": "-e --exts -w --watch -i --ignore -f --filter -d --debounce", "traits": "joins"},
    "entr": {"script": "-s"},
    # Python
    "uv": {"valued": _UV, "chdir": "--directory", "traits": "group"},
    "uv run": {"valued": _UV, "chdir": "--directory", "traits": "python"},
    "uv tool": _GROUP,
    "uv tool run": {"same": "uvx"},
    "uvx": {"valued": _UV, "chdir": "--directory", "traits": "package"},
    "pipx": _GROUP,
    "pipx run": {"valued": "--spec --python --index-url --pip-args", "traits": "package"},
    "poetry": {"chdir": "-C --directory", "valued": "-P --project", "traits": "group"},
    "poetry run": {},
    "pipenv": _GROUP,
    "pipenv run": {},
    "pdm": _GROUP,
    "pdm run": {"valued": "-p --project --venv"},
    "hatch": {"valued": "-e --env", "traits": "group"},
    "hatch run": {},
    "rye": _GROUP,
    "rye run": {},
    "pixi": _GROUP,
    "pixi run": {"valued": "-e --environment --manifest-path", "traits": "joins"},
    "conda": _GROUP,
    "conda run": {"valued": "-n --name -p --prefix", "chdir": "--cwd"},
    "mamba": {"same": "conda"},
    "micromamba": {"same": "conda"},
    "coverage": _GROUP,
    "coverage run": {
        "valued": "--source --include --omit --rcfile --data-file --context",
        "traits": "python",
    },
    "python": {},  # for `-m`
    # JavaScript
    "npx": {"valued": _NPM, "script": "-c --call", "traits": "package"},
    "npm": {"valued": _NPM + " --prefix", "traits": "group"},
    "npm run": {"traits": "group tools"},
    "npm exec": {"same": "npx"},
    "npm x": {"same": "npx"},
    "pnpm": {"valued": _PNPM, "chdir": "-C --dir", "traits": "group tools"},
    "pnpm exec": {"valued": _PNPM, "script": "-c --shell-mode"},
    "pnpm dlx": {"same": "npx"},
    "pnpx": {"same": "npx"},
    "yarn": {"chdir": "--cwd", "traits": "group tools"},
    "yarn exec": {"traits": "joins"},
    "yarn run": {"traits": "group tools"},
    "yarn workspace": {"skips": "1", "traits": "group tools"},
    "yarn dlx": {"same": "npx"},
    "bun": {"chdir": "--cwd", "traits": "group tools"},
    "bun run": {"traits": "group tools"},
    "bun exec": {"traits": "joins"},
    "bun x": {"same": "npx"},
    "bunx": {"same": "npx"},
    "nvm": _GROUP,
    "nvm exec": {"skips": "1"},
    "fnm": _GROUP,
    "fnm exec": {"valued": "--using"},
    "volta": _GROUP,
    "volta run": {"valued": "--node --npm --pnpm --yarn --env"},
    "corepack": {"traits": "package"},
    # Other languages and version managers
    "bundle": _GROUP,
    "bundle exec": {},
    "rbenv": _GROUP,
    "rbenv exec": {},
    "pyenv": _GROUP,
    "pyenv exec": {},
    "asdf": _GROUP,
    "asdf exec": {},
    "mise": {"chdir": "-C --cd", "traits": "group"},
    "mise exec": {"script": "-c --command", "traits": "mixed dashes"},
    "mise x": {"same": "mise exec"},
    "nix": _GROUP,
    "nix develop": {"script": "-c --command", "traits": "mixed splits"},
    "nix shell": {"same": "nix develop"},
    "nix-shell": {"script": "--run --command", "traits": "mixed dashes"},
    "rustup": _GROUP,
    "rustup run": {"skips": "1"},
    "devbox": _GROUP,
    "devbox run": {},
    # Other machines and containers
    "ssh": {
        "valued": "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w",
        "inert": "-G -V -N -Q -O",
        "skips": "1",
        "traits": "joins remote login",
    },
    "vagrant": _GROUP,
    "vagrant ssh": {"script": "-c --command", "traits": "mixed dashes remote"},
    "docker": {"valued": DOCKER_OPTIONS, "traits": "group"},
    "podman": {"same": "docker"},
    "nerdctl": {"same": "docker"},
    "docker container": {"same": "docker"},
    "docker exec": {"valued": _CONTAINER, "skips": "1", "traits": "remote"},
    "docker run": {"valued": _NEW_CONTAINER, "skips": "1", "traits": "remote"},
    "docker compose": {"valued": COMPOSE_OPTIONS, "traits": "group"},
    "docker compose exec": {"same": "docker exec"},
    "docker compose run": {"valued": _NEW_CONTAINER, "skips": "1", "traits": "remote"},
    "docker-compose": {"same": "docker compose"},
    "podman-compose": {"same": "docker compose"},
    "kubectl": {"valued": KUBECTL_OPTIONS, "traits": "group"},
    "oc": {"same": "kubectl"},
    "kubectl exec": {"valued": KUBECTL_OPTIONS + " -c --container", "skips": "1", "traits": "remote"},
    "kubectl run": {"traits": "dashes remote"},
    "kubectl debug": {"same": "kubectl run"},
    "devcontainer": _GROUP,
    "devcontainer exec": {"valued": "--workspace-folder --config --container-id", "traits": "remote"},
    "lxc": _GROUP,
    "lxc exec": {"same": "kubectl run"},
    "incus": {"same": "lxc"},
    "multipass": {"same": "lxc"},
    "ansible": {"script": "-a --args", "traits": "mixed group remote"},
    "k3s": {},
    "microk8s": {},
    "minikube": {"valued": "-p --profile", "traits": "group"},
    "minikube ssh": {"traits": "joins remote"},
    "gcloud": {"valued": "--project --account", "traits": "group"},
    "gcloud compute": _GROUP,
    "gcloud compute ssh": {"script": "--command", "traits": "mixed dashes joins remote"},
    "adb": {"valued": "-s -t", "traits": "group"},
    "adb shell": {"traits": "joins remote"},
    "heroku": _GROUP,
    "heroku run": {"valued": "-a --app -r --remote -s --size -e --env", "traits": "mixed joins remote"},
    "fly": _GROUP,
    "flyctl": {"same": "fly"},
    "fly ssh": _GROUP,
    "fly ssh console": {"script": "-C --command", "traits": "mixed dashes remote"},
}

# `yarn NAME` runs the project's script of that name or, failing that, an installed tool such as these.
PACKAGE_TOOLS = (
    "prisma drizzle-kit knex sequelize sequelize-cli typeorm mikro-orm supabase wrangler vercel netlify "
    "firebase cdk serverless sls sst rimraf del-cli shx lerna changeset vsce jest vitest mocha playwright "
    "tsc eslint prettier"
)
