"""Type hints and data classes for hot modules, at no cost in time.

Importing `typing`, `collections.abc`, `functools` and `dataclasses` would nearly double the time of a hook.
So a type checker sees the real names here, while the running program gets small stand-ins.
"""

from __future__ import annotations

TYPE_CHECKING = False

if TYPE_CHECKING:
    from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
    from functools import cached_property
    from typing import (
        Any,
        Literal,
        NoReturn,
        NotRequired,
        Protocol,
        Required,
        Self,
        TypedDict,
        TypeVar,
        cast,
        dataclass_transform,
    )

    _Class = TypeVar("_Class", bound=type)
else:
    # Python loads this module when it starts. `collections.abc` only gives it another name.
    from _collections_abc import Callable, Container, Iterable, Iterator, Mapping, Sequence

    Any = NoReturn = Protocol = Self = object
    Literal = NotRequired = Required = tuple  # any class that can be followed by `[...]`

    class TypedDict:
        def __init_subclass__(cls, total=True):
            pass

        def __new__(cls, *args, **fields):
            return dict(*args, **fields)

    class cached_property:
        def __init__(self, method):
            self.method = method

        def __get__(self, instance, owner):
            value = vars(instance)[self.method.__name__] = self.method(instance)
            return value

    def cast(kind, value):
        return value

    def dataclass_transform(**options):
        return lambda function: function


@dataclass_transform(eq_default=False)
def fast_dataclass(cls: _Class) -> _Class:
    """Give a class a constructor that takes its annotated fields, as `dataclass(eq=False)` does.

    A default that is a list, a dict or a set is copied for each instance. `__post_init__` is called last.
    Fields are not inherited, and only mypy checks the arguments.
    """
    defaults = {name: getattr(cls, name, None) for name in cls.__annotations__}
    mutable = {name: value for name, value in defaults.items() if isinstance(value, (list, dict, set))}
    post_init = getattr(cls, "__post_init__", None)

    def __init__(self: object, *values: object, **named: object) -> None:
        fields = self.__dict__ = defaults.copy()
        for name, value in mutable.items():
            fields[name] = value.copy()
        fields.update(zip(defaults, values, strict=False), **named)
        if post_init:
            post_init(self)

    cls.__init__ = __init__  # type: ignore[misc]
    return cls
