"""Tells from the name of a tool or of an API's operation whether it deletes something that holds data."""

from __future__ import annotations

from hdr.programs.catalogue import word_list


def snake_case(name: str) -> str:
    """`volumeDelete` and `volume-delete` become `volume_delete`."""
    pairs = zip(" " + name, name, strict=False)
    return (
        "".join([f"_{c}" if c.isupper() and before.islower() else c for before, c in pairs])
        .lower()
        .replace("-", "_")
    )


def is_lasting_resource(noun: str) -> bool:
    """Whether it is `project`, `databases` or another thing that cannot simply be made again."""
    singulars = (noun, noun.removesuffix("s"), noun.removesuffix("es"), noun.removesuffix("ies") + "y")
    return not set(singulars).isdisjoint(word_list("lasting_resources"))


def deletes_resource(name: str) -> bool:
    """True for `delete_project` and `r2_bucket_delete`, but not for `delete_project_item`."""
    words = snake_case(name).partition("_by_")[0].split("_")
    verbs = word_list("deleting_verbs")
    nouns = [word for word in words if word not in verbs]
    has_verb = len(nouns) < len(words)
    return has_verb and bool(nouns) and "from" not in words and is_lasting_resource(nouns[-1])
