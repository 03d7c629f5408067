"""Tells from names whether a script or task deploys, and whether a deploy goes to production."""

from __future__ import annotations

import os

from hdr.effects.model import Run
from hdr.effects.outward.arguments import parsed
from hdr.effects.resource_names import snake_case
from hdr.programs.catalogue import built_in_catalogue, word_list
from hdr.util.hints import Mapping, Sequence

_NEGATIONS = ("pre", "non", "no", "not", "skip")
_BEFORE_TASK = ("run", "run-script", "task", "r")


def _parts(text: str) -> list[str]:
    """`deployProd`, `deploy:prod` and `deploy-prod1.sh` all have the parts `deploy` and `prod`."""
    return "".join([c if c.isalpha() else " " for c in snake_case(text)]).split()


def _names_production(text: str) -> bool:
    parts = ["", *_parts(text), ""]
    return any(
        part in word_list("production_words") and before not in _NEGATIONS and after not in ("like", "false")
        for before, part, after in zip(parts, parts[1:], parts[2:], strict=False)
    )


def _target_words(words: Sequence[str]) -> list[str]:
    """The words that can say where a deploy goes."""
    ignored, found = word_list("options_without_target"), []
    for before, word in zip(["", *words], words, strict=False):
        name = word.partition("=")[0]
        if before in ignored or name in (*ignored, "NODE_ENV") or len(word.split()) != 1:
            continue
        # The upper folders of a path, such as /home/dev, say nothing about the deploy.
        found.append("/".join(word.split("/")[-2:]) if word.startswith("/") else word)
    return found


def deploy_action(words: Sequence[str], variables: Mapping[str, str], *, is_script: bool = False) -> str:
    """`deploy.production` if the arguments or the variables name production, and otherwise `deploy.run`."""
    targets, selecting = _target_words(words), word_list("environment_variable_words")
    for name, value in variables.items():
        # To a hosting tool, NODE_ENV is only the kind of build.
        if not set(_parts(name)).isdisjoint(selecting) and (is_script or name != "NODE_ENV"):
            targets += [f"{name}:{each}" for each in _target_words([value])]
    values = {word.rpartition("=")[2].lstrip("-") for word in targets}
    is_explicit = not values.isdisjoint(word_list("production_words"))
    parts = {part for word in targets for part in _parts(word)}
    names_another = not parts.isdisjoint(word_list("other_environments"))
    is_production = any(map(_names_production, targets)) and (is_explicit or not names_another)
    return "deploy.production" if is_production else "deploy.run"


def workflow_action(words: Sequence[str]) -> str:
    """For a workflow that is started by hand. `words` are its name and its inputs."""
    words = [word.replace(" ", "-") for word in words]
    names = [word for word in _target_words(words) if "=" not in word and not word.startswith("-")]
    parts = {part for name in names for part in _parts(name)}
    action = deploy_action(words, {})
    if not parts.isdisjoint(word_list("words_against_deploy")):
        return "workflow.run"
    if not parts.isdisjoint(word_list("deploy_words")):
        return action
    only_builds = not parts.isdisjoint(word_list("build_words"))
    return action if action == "deploy.production" and not only_builds else "workflow.run"


def script_action(run: Run) -> str:
    """The action of a script or a task whose name says that it deploys, or else an empty string."""
    names, arguments = _names_and_arguments(run)
    deploying = [name for name in names if _is_deploy_name(name, arguments)]
    plain_arguments = {word.lstrip("-") for word in arguments}
    if not deploying or not plain_arguments.isdisjoint(word_list("words_against_deploy")):
        return ""
    # Another task may name production and only build for it: `make build-prod deploy`.
    others = [name for name in names if _parts(name)[1:]]
    given = run.words[1:]
    if _parts(deploying[0])[1:]:  # in `make test deploy-prod`, `test` is no environment
        given = [word for word in given if word not in names or _names_production(word)]
    words = [*deploying, *[word for word in given if word not in others]]
    return deploy_action(words, run.variables, is_script=True)


def _is_deploy_name(name: str, arguments: Sequence[str]) -> bool:
    parts = _parts(name)
    only_builds = "and" not in parts and not set(parts).isdisjoint(set(word_list("build_words")) - {"ci"})
    if only_builds or not set(parts).isdisjoint(word_list("words_against_deploy")):
        return False
    # To a release script, `--production` is often only the kind of build.
    has_target = any(
        word.rpartition("=")[2] in word_list("production_words") for word in _target_words(arguments)
    )
    is_release = not set(parts).isdisjoint(word_list("release_words")) and (
        has_target or _names_production(name)
    )
    return is_release or not set(parts).isdisjoint(word_list("deploy_words"))


def _names_and_arguments(run: Run) -> tuple[list[str], Sequence[str]]:
    """The names of the scripts or tasks that a run starts, and the arguments that they get."""
    program, options = run.name or run.words[0], parsed(run)
    operands = [word.text for word in options.operands if "=" not in word.text]
    if program in word_list("runners_of_many_tasks"):
        entry = built_in_catalogue().find(program)
        only_lists = options.has("-n", "-q", "--just-print", *entry.options("no_command"))
        is_help = not set(run.words).isdisjoint(word_list("task_help"))
        return ([], []) if only_lists or is_help else ([name for name in operands if "/" not in name], [])
    if program in word_list("runners_of_one_task"):
        operands = operands[2:] if operands[:1] == ["workspace"] else operands
        if operands and operands[0] in _BEFORE_TASK:
            operands = operands[1:]
        elif program == "pnpm" and operands[:1] == ["deploy"]:
            return [], []  # pnpm's own command, which copies a package to a folder
    elif "shell" in run.traits or "interpreter" in run.traits:
        code_options = ("-n", "-c", "-m", "--check", *built_in_catalogue().find(program).options("code"))
        if not operands or not set(run.words[1 : list(run.words).index(operands[0])]).isdisjoint(
            code_options
        ):
            return [], []
        if operands[1:2] == ["deploy"]:
            operands = operands[1:]
    elif run.name:
        return [], []
    elif operands[:1] != ["deploy"] or (os.path.isdir(f"{run.cwd}/deploy") and run.words[-1] == "deploy"):
        operands = [program, *operands]
    return [name.rpartition("/")[2] for name in operands[:1]], run.words[1:]
