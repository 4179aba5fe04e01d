from typing import Any

from django.db.models import Func, IntegerField, QuerySet


def count_of(rows: QuerySet[Any]) -> QuerySet[Any, int]:
    """Their number as a query, which unlike `count()` can be prepared, or be part of another.

    It has one row, or none where Django can tell that nothing matches.
    """
    return rows.order_by().values_list(Func(template="COUNT(*)", output_field=IntegerField()), flat=True)
