"""The base of the API's serializers."""

from collections.abc import Callable, Mapping
from functools import cached_property
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from django.core.exceptions import ObjectDoesNotExist
from rest_framework import serializers
from rest_framework.fields import Field, SkipField

if TYPE_CHECKING:
    AnyField = Field[Any, Any, Any, Any]


class Shape(serializers.Serializer[Any]):
    # Not a docstring, which the schema would give to every shape that has none. This renders as its parent does, but
    # reads a plain attribute at once, where that inspects each step of each field's source for every object.

    def to_representation(self, instance: Any) -> dict[str, Any]:
        if isinstance(instance, Mapping):
            return super().to_representation(instance)
        shown = {}
        for name, field, read in self._readers:
            try:
                value = read(instance)
                is_plain = not callable(value)
            except (AttributeError, KeyError, ObjectDoesNotExist):
                is_plain = False
            if not is_plain:
                try:
                    value = field.get_attribute(instance)
                except SkipField:
                    continue
            shown[name] = None if value is None else field.to_representation(value)
        return shown

    @cached_property
    def _readers(self) -> list[tuple[str, "AnyField", Callable[[Any], Any]]]:
        return [
            (name, field, attrgetter(".".join(field.source_attrs)) if field.source_attrs else _itself)
            for name, field in self.fields.items()
            if not field.write_only
        ]


def _itself(instance: Any) -> Any:
    return instance
