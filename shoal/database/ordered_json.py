"""A column for JSON whose keys have an order, such as a check's quantities and groups."""

import json
import re
from typing import Any

from django.db import models
from django.db.models.fields.json import HasKey, KeyTransform

# In JSON's text. Escaped backslashes are matched too, so that what follows one is not taken for an escape.
_NUL = re.compile(r"(\\\\)|\\u0000")


class _AsJsonb(models.Transform):
    output_field = models.JSONField()
    template = "%(expressions)s"

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        return self.as_sql(compiler, connection, template="(%(expressions)s)::jsonb")


class DocumentField(models.JSONField):
    """PostgreSQL's jsonb sorts keys by their length, and its json cannot be compared. So there it is kept as text."""

    def db_type(self, connection: Any) -> str:
        return "text"

    def get_db_prep_value(self, value: Any, connection: Any, prepared: bool = False) -> Any:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False)
        # One NUL or lone surrogate would fail every query that looks inside this column.
        return _NUL.sub(lambda found: found[1] or "?", text).encode(errors="replace").decode()

    def get_transform(self, name: str) -> Any:
        return lambda column: KeyTransform(name, _AsJsonb(column))


@DocumentField.register_lookup
class _HasKey(HasKey):
    def __init__(self, column: Any, key: Any) -> None:
        super().__init__(_AsJsonb(column), key)
