"""The shape of an answer, derived from the dataclass or pydantic model that holds it."""

import dataclasses
from copy import deepcopy
from datetime import datetime
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from rest_framework import serializers

from shoal.api.base import Shape

Field = serializers.Field[Any, Any, Any, Any]

_PLAIN: dict[type, type[Field]] = {
    str: serializers.CharField,
    int: serializers.IntegerField,
    float: serializers.FloatField,
    bool: serializers.BooleanField,
    datetime: serializers.DateTimeField,
}
_shapes: dict[type, type[Shape]] = {}


def shape_of(holder: Any, called: str = "", /, **special: str | Field) -> type[Shape]:
    """It shows every field of `holder`, so use it only where all are public. `called` is its name in the schema.

    A text in `special` describes the field of that name, and a serializer's field replaces it or is added.
    A field that holds another such class has the shape that was made for that class earlier.
    """
    hints = get_type_hints(holder)
    names = (
        [each.name for each in dataclasses.fields(holder)] if dataclasses.is_dataclass(holder) else holder.model_fields
    )
    fields = {}
    for name in dict.fromkeys([*names, *special]):
        given = special.get(name)
        # A serializer orders its fields by when they were made, so a given one is made again.
        fields[name] = deepcopy(given) if isinstance(given, serializers.Field) else _field(hints[name], help_text=given)
    _shapes[holder] = type(called or holder.__name__, (Shape,), fields)
    return _shapes[holder]


def _field(hint: Any, **options: Any) -> Field:
    origin, inner = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        (present,) = set(inner) - {NoneType}
        return _field(present, allow_null=True, **options)
    if origin is Literal:
        return serializers.ChoiceField(inner, **options)
    if origin is dict:
        return serializers.DictField(child=_field(inner[1]), **options)
    if origin in (list, tuple) and inner[0] in _shapes:
        return _shapes[inner[0]](many=True, **options)
    if origin in (list, tuple):
        return serializers.ListField(child=_field(inner[0]), **options)
    return (_PLAIN | _shapes)[hint](**options)
