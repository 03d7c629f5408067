"""pi's profile."""

from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase

from hdr.harnesses.pi import transcript
from hdr.harnesses.profile import PLUGIN_FILE, HookLoss, Profile, SettingsChange
from hdr.util.jsontext import JsonObject, strings_in
from hdr.util.text import decode_lossy
from hdr.workspace import Workspace


class PiProfile(Profile):
    def switches_in(self, settings: JsonObject) -> Iterator[str]:
        for entry in strings_in(settings.get("extensions")):
            if entry.startswith(("-", "!")) and _matches_plugin(entry[1:]):
                yield f"the extensions entry {entry}"

    def other_loss(self, workspace: Workspace, change: SettingsChange) -> HookLoss | None:
        if change.path.endswith("ignore") and _ignores_plugin(change.new) and not _ignores_plugin(change.old):
            return HookLoss("it hides hdr's extension")
        if change.after.get("shellCommandPrefix") not in (None, "", change.before.get("shellCommandPrefix")):
            return HookLoss(
                "shellCommandPrefix adds code to every command, unseen by hdr", hooks_still_run=True
            )
        return None

    def trusted_folders(self, environ: Mapping[str, str]) -> list[str]:
        return [path for path, trust in self.read_user_file("trust.json", environ).items() if trust is True]


PROFILE = PiProfile("pi", transcript)


def _matches_plugin(pattern: str) -> bool:
    return fnmatchcase(PLUGIN_FILE, pattern.strip().rpartition("/")[2])


def _ignores_plugin(ignore_file: bytes | None) -> bool:
    lines = decode_lossy(ignore_file).splitlines()
    matching = [line for line in lines if _matches_plugin(line.removeprefix("!"))]
    return bool(matching) and not matching[-1].startswith(("!", "#"))
