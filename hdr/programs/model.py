"""The keys of `[[program]]` and `[[tool]]`, as types. `hdr/policy/schemas/policy.json` explains each."""

from typing import NotRequired, Required, TypedDict


class Wrapper(TypedDict, total=False):
    skip: int
    options_anywhere: bool
    after_dashes: bool
    assignments: bool
    package_version: bool
    package_prefix: str
    python_script: bool
    joins_words: bool
    each_word: bool
    script_arguments: bool
    only_script: bool
    only_package_tools: bool
    default_shell: bool
    same_shell: bool
    background: bool
    remote: bool


class Example(TypedDict, total=False):
    command: str
    runs: list[str]
    reads: list[str]
    writes: list[str]
    deletes: list[str]
    connects: list[str]
    actions: list[str]
    opaque: bool


class Entry(TypedDict, total=False):
    names: list[str]
    aliases: list[str]
    same_as: str
    traits: list[str]
    handler: str
    language: str
    opaque: bool
    operands: list[str]
    last_operand: str
    chdir: list[str]
    options: dict[str, list[str]]
    wrapper: Wrapper
    read_only: list[str]
    prints_secret: list[str]
    stores_secret: list[str]
    downloads_with: list[str]
    prints_cache_folder: list[str]
    shell_escapes: list[str]
    destructive_words: list[str]
    suffix: str
    subcommand: list["Entry"]
    examples: list[Example]
    # Compiling replaces `subcommand` by this, with one level for each word.
    subcommands: dict[str, "Entry"]


class Tool(TypedDict, total=False):
    names: list[str]
    except_names: list[str]
    when: dict[str, list[str]]
    unless: dict[str, list[str]]
    read: list[str]
    write: list[str]
    edit: list[str]
    delete: list[str]
    old_text: list[str]
    new_text: list[str]
    sql: list[str]
    shell: list[str]
    shell_arguments: list[str]
    folder: list[str]
    same_as: str
    remote: bool
    action: str
    opaque: bool


# The keys of the next tables are explained in `schema.json`. Compiling splits each command into words.


class Action(TypedDict):
    name: str
    commands: list[list[str]]
    unless: NotRequired[list[list[str]]]
    destination: NotRequired[str]


class Request(TypedDict):
    action: str
    urls: list[str]
    body: NotRequired[list[str]]
    unless_body: NotRequired[list[str]]


class Ecosystem(TypedDict, total=False):
    name: Required[str]
    commands: Required[dict[str, list[list[str]]]]  # by `add`, `run` and the other keys that list commands
    unless: list[list[str]]
    package_options: list[str]
    extra_package_options: list[str]
    list_options: list[str]
    value_options: list[str]
    value_options_of: dict[str, list[str]]
    built_in: list[str]
    programs: dict[str, list[str]]


class Hosts(TypedDict, total=False):
    commands: Required[list[list[str]]]
    options: list[str]
    image_options: list[str]
    variables: list[str]
    only_set_in_call: bool
    connection_strings: bool
    operand: str
