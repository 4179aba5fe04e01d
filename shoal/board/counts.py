from typing import Any

from django.db.models import Func, IntegerField, QuerySet


def count_of(rows: QuerySet[Any]) -> QuerySet[Any, int]:
    """Their number as a query of one row, which unlike `count()` can be prepared, or be part of another."""
    return rows.order_by().values_list(Func(template="COUNT(*)", output_field=IntegerField()), flat=True)
