from typing import Any, ClassVar


class Saveable:
    """Marks a class that a model file may hold. Nothing else is ever built from one.

    An instance is saved as its class name and its attributes: numbers, text, arrays, lists, tuples,
    dicts and other `Saveable`s. Attributes that start with `_` are caches and are left out.
    Class and attribute names are therefore part of the file format.
    """

    classes: ClassVar[dict[str, type["Saveable"]]] = {}

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if cls.__module__.startswith("amiss."):
            Saveable.classes[cls.__name__] = cls

    def saved_attributes(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}
