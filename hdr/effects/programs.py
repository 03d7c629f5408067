"""What hdr knows of programs, as data. A program that is not named here is opaque."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    from hdr.effects.invocation import Invocation
    from hdr.shell.model import Word

    Value = TypeVar("Value")


class Program:
    """A program whose effects follow from the places of its arguments.

    `operands` has a role for each operand, and the last one repeats. `roles` has those of options' values.
    A role is `skip`, `read`, `send`, `host`, `remove`, or a kind of write: `edit`, `append`, `replace`,
    `clobber`. `valued` lists the other options that take a value. Any option in `opaque` makes the
    program opaque, and so does `*`. Any option in `quiet` keeps it from showing what it reads.
    """

    def __init__(
        self, operands: str, valued: str = "", *, opaque: str = "", quiet: str = "", **roles: str
    ) -> None:
        self.operands, self.valued, self.opaque, self.quiet, self.roles = (
            operands,
            valued,
            opaque,
            quiet,
            roles,
        )

    def plan(self, call: Invocation) -> None:
        arguments = call.parse(" ".join([self.valued, *self.roles.values()]))
        call.run.opaque |= self.opaque == "*" or arguments.has(*self.opaque.split())
        if arguments.has(*self.quiet.split()):
            return
        roles = self.operands.split()
        for place, word in enumerate(arguments.operands):
            _play(call, roles[min(place, len(roles) - 1)], word)
        for role, names in self.roles.items():
            for word in arguments.values(*names.split()):
                _play(call, role, word)


def _play(call: Invocation, role: str, word: Word) -> None:
    if role in ("read", "send"):
        call.read(word, sent=role == "send")
    elif role == "host":
        call.connect(word.text)
    elif role == "remove":
        call.delete(word)
    elif role != "skip" and word.text != "-":
        call.write(word, role)


def _each(table: dict[str, Value]) -> dict[str, Value]:
    return {name: value for names, value in table.items() for name in names.split()}


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# They change no file and show no file's content.
INERT = _names(
    """: [ test true false echo printf cd pushd popd dirs pwd export unset set shopt local declare typeset
    readonly read mapfile readarray shift return exit break continue wait jobs sleep let getopts alias
    unalias hash umask ulimit trap disown type which whereis command whoami id groups uname hostname arch
    nproc uptime date cal printenv env locale tty stty tput clear seq expr bc yes basename dirname
    realpath readlink ls fd dir vdir eza exa lsd stat file du df free wc md5 md5sum sha1sum sha224sum
    sha256sum sha384sum sha512sum shasum b2sum cksum sum tr ps pgrep pidof pstree top lsof netstat ss
    lsblk blkid findmnt lscpu getconf getent sw_vers ldd nm otool man help whatis apropos locate mdfind
    uuidgen history dig journalctl dmesg lsb_release vm_stat lsusb lspci nvidia-smi readelf objdump tokei
    shellcheck"""
)

# They add nothing of their own to what they run.
PLAIN_WRAPPERS = _names(
    """env sudo doas command builtin exec eval nice ionice nohup time timeout gtimeout stdbuf watch busybox
    xargs parallel sh bash zsh dash ksh ash trap setsid caffeinate unbuffer chronic hdr"""
)

# Their output is the very thing that the agent asked for, or has already filtered.
SHOWS_CONTENT = _names(
    """cat tac nl bat less more head tail sed awk grep rg ag ack find fd ls tree eza exa diff cmp comm jq
    yq cut sort uniq column paste wc xxd od hexdump strings stat du zcat"""
)

# Tools that can do anything, with the subcommands in which they only look.
LOOKING = _each(
    {
        "gh": "pr view, pr list, pr diff, pr checks, pr status, issue view, issue list, run view, run list, "
        "run watch, repo view, repo list, release view, release list, workflow list, workflow view, search, "
        "auth status, issue status, label list",
        "docker podman": "ps, images, logs, inspect, version, info, stats, top, port, history, system df, "
        "compose ps, compose logs, volume ls, volume inspect, network ls, network inspect, image ls",
        "kubectl": "get, describe, logs, explain, top, version, cluster-info, api-resources, rollout status, "
        "config current-context, config get-contexts",
        "helm": "list, status, history, version",
        "npm pnpm": "ls, list, view, info, outdated, why, root, whoami, config get, -v",
        "pip pip3": "list, show, freeze, check",
        "uv": "pip list, pip show, pip freeze, python list",
        "brew": "list, info, --prefix",
        "systemctl": "status, is-active, is-enabled, list-units, cat",
        "go": "version, doc, env",
        "node ruby": "-v",
        "python python3": "-V",
        "java": "-version",
        "perl cargo rustc gcc clang cmake make yarn bun deno php psql mysql terraform aws ruff pytest": "",
    }
)

SPELLINGS = _each(
    {
        "egrep fgrep ggrep zgrep ugrep": "grep",
        "gawk mawk nawk": "awk",
        "gsed": "sed",
        "hub": "git",
        "gfind bfs": "find",
        "fdfind": "fd",
        "grm": "rm",
        "gcp": "cp",
        "gmv": "mv",
        "gshred": "shred",
        "gtruncate": "truncate",
        "gdd": "dd",
        "gtar bsdtar": "tar",
        "batcat": "bat",
        "applypatch": "apply_patch",
    }
)

DESCRIBED = _each(
    {
        "cat tac rev more less most zcat zless bzcat xzcat comm look": Program("read"),
        "head tail": Program("read", "-n -c --lines --bytes --pid"),
        "bat": Program("read", "-l -r -H --language --line-range --style --theme"),
        "nl": Program("read", "-b -n -s -v -w -i"),
        "cut": Program("read", "-b -c -d -f --delimiter --fields"),
        "paste": Program("read", "-d"),
        "join column": Program("read", "-s -c -o -1 -2"),
        "fold fmt expand unexpand pr": Program("read", "-w -t"),
        "od hexdump hd strings": Program("read", "-A -j -N -t -n -s -e"),
        "xxd": Program("read replace", "-c -g -l -o -s"),
        "base64 base32 basenc": Program("read", "-w -b", read="-i --input", replace="-o --output"),
        "iconv": Program("read", "-f -t", replace="-o --output"),
        "sort shuf": Program("read", "-k -t -S -T", opaque="--compress-program", edit="-o --output"),
        "uniq": Program("read replace", "-f -s -w"),
        "diff colordiff sdiff diff3": Program(
            "read", "-U -C -x -X -I -L -W --exclude --label", quiet="-q --brief"
        ),
        "cmp": Program("skip"),
        "gofmt": Program("skip", opaque="-w"),
        "tree": Program("skip", "-L -I -P", replace="-o"),
        "mktemp": Program("skip", "-p -t", opaque="-p --tmpdir"),
        "uuencode": Program("read skip"),
        "zstd lz4 brotli": Program("send", "-o", opaque="*"),
        "7z 7za 7zz": Program("skip skip send", opaque="*"),
        "unlink": Program("remove"),
        "sponge": Program("edit"),
        "dos2unix unix2dos": Program("edit", opaque="*"),
        "split csplit": Program("send skip", "-a -b -C -l -n -f", opaque="*"),
        "vi vim nvim view nano emacs ed ex": Program("read", "-c -u -S --cmd", opaque="*"),
        "code cursor subl zed gedit kate micro hx open xdg-open": Program("read", "-a", opaque="*"),
        "pygmentize highlight glow json.tool": Program("read", "-l -f -O", opaque="*"),
        "ping ping6 traceroute nslookup host whois": Program("host skip", "-c -i -t -w -W -s"),
        "mail mailx mutt": Program("skip", "-s -c -b", opaque="*", send="-a -A"),
    }
)

# Ways out of a program into a shell: what follows one of these in an argument is shell text.
HATCHES = _each(
    {
        "ssh scp sftp": ("ProxyCommand=", "ProxyCommand ", "LocalCommand="),
        "tar": ("--checkpoint-action=exec=", "--to-command="),
        "sqlite3 duckdb": (".shell ", ".system "),
        "psql mysql mariadb": ("\\! ",),
        "lua luajit": ('os.execute("', "os.execute('", 'io.popen("', "io.popen('"),
        "R Rscript": ('system("', "system('"),
        "osascript": ('do shell script "',),
    }
)

# Programs that need code, by the module and function under `hdr.effects`.
HANDLERS = _each(
    {
        "git": "git.plan_git",
        "grep rg ag ack": "searching.plan_search",
        "find": "finding.plan_find",
        "sed": "sed.plan_sed",
        "awk": "awk.plan_awk",
        "jq yq": "searching.plan_query",
        "tee": "writing.plan_tee",
        "touch mkdir": "writing.plan_creation",
        "truncate": "writing.plan_truncate",
        "dd": "writing.plan_dd",
        "patch": "writing.plan_patch",
        "apply_patch": "writing.plan_apply_patch",
        "rm rmdir rimraf del-cli": "removing.plan_remove",
        "shred srm wipe": "removing.plan_shred",
        "trash trash-put": "removing.plan_trash",
        "cp mv install": "copying.plan_copy",
        "ln": "copying.plan_link",
        "rsync scp": "copying.plan_sync",
        "tar": "archives.plan_tar",
        "zip": "archives.plan_zip",
        "unzip": "archives.plan_unzip",
        "gzip gunzip bzip2 bunzip2 xz unxz": "archives.plan_compression",
        "curl": "transfers.plan_curl",
        "wget": "transfers.plan_wget",
        "http https xh": "transfers.plan_httpie",
        "chmod chown chgrp": "system.plan_permissions",
        "mkfs mke2fs mkswap newfs wipefs blkdiscard": "system.plan_disk_tool",
        "fdisk sfdisk gdisk sgdisk parted diskutil cryptsetup": "system.plan_disk_tool",
        "nvme mdadm hdparm badblocks": "system.plan_disk_tool",
        "hdr": "foreign.plan_hdr",
    }
)
