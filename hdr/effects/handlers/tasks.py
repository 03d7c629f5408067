"""Task runners and the tools of web frameworks: a task that resets the database, or a console on it."""

from __future__ import annotations

from hdr.effects.invocation import Invocation
from hdr.programs.catalogue import word_list
from hdr.util.paths import read_bytes

_DATABASE_SETTINGS = ("DB_CONNECTION", "DB_DATABASE", "DB_HOST", "DB_URL")  # Laravel's


def plan_tasks(invocation: Invocation) -> None:
    texts = invocation.texts
    if _is_test_environment(invocation) or set(texts) & set(word_list("dry_run_options")):
        return
    if "-n" in invocation.run.flags and invocation.name in word_list("build_tools_with_dry_run"):
        return
    names = [word.text.rpartition("/")[2] for word in invocation.command.words[:3]]
    for language in ("sql", "python", "ruby", "php"):
        for at in (0, 1):  # `rails db`, or after an interpreter: `python manage.py dbshell`
            if " ".join(names[at : at + 2]) in word_list(f"{language}_consoles"):
                from hdr.effects.handlers.consoles import plan_console

                plan_console(invocation, language, invocation.words[at + 1 :])
                return
    resets, prefixes = word_list("reset_tasks"), word_list("reset_task_prefixes")
    tasks = [text for text in texts if text in resets or text.rpartition(":")[0] in prefixes]
    if tasks and set(texts).isdisjoint(word_list("task_help")):
        invocation.add_action("data.reset", tasks[0])


def plan_iex(invocation: Invocation) -> None:
    """The name is that of Elixir's console, and PowerShell's short name for Invoke-Expression."""
    if "mix" in invocation.texts:
        plan_tasks(invocation)
    else:
        from hdr.effects.handlers.interpreters import plan_windows_command

        plan_windows_command(invocation)


def _is_test_environment(invocation: Invocation) -> bool:
    texts, names = invocation.texts, word_list("environment_settings")
    settings = [f"{name}={value}" for name, value in invocation.command.variables.items()] + texts
    settings += [f"{texts[at]}={value}" for at, value in enumerate(texts[1:])]
    chosen = [value for value in ("test", "testing") for name in names if f"{name}={value}" in settings]
    is_laravel = any(word.text.rpartition("/")[2] == "artisan" for word in invocation.command.words[:3])
    return bool(chosen) and not (is_laravel and _keeps_main_database(invocation, chosen[0]))


def _keeps_main_database(invocation: Invocation, environment: str) -> bool:
    """Laravel reads `.env` where `.env.testing` is missing, and that file may also name the same database."""
    from hdr.effects.handlers.databases import is_test_database

    def settings_in(name: str) -> dict[str, str] | None:
        content = read_bytes(f"{invocation.cwd}/{name}")
        pairs = [line.partition("=") for line in (content or b"").decode(errors="replace").splitlines()]
        found = {
            key.strip(): value.strip(" \"'") for key, _, value in pairs if key.strip() in _DATABASE_SETTINGS
        }
        return None if content is None else found

    if invocation.command.variables.keys() & set(_DATABASE_SETTINGS):
        return False
    main, own = settings_in(".env"), settings_in(f".env.{environment}")
    name = (main or {}).get("DB_DATABASE", "")
    return bool(main) and own in (None, main) and not (name == ":memory:" or is_test_database(name))
