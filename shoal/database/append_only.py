"""Rows that never change once written."""

from typing import Any, NoReturn, TypeVar

from django.db import models

Row = TypeVar("Row", bound=models.Model)


class RewriteRefused(Exception):
    pass


class AppendOnlyQuerySet(models.QuerySet[Row]):
    def update(self, **kwargs: Any) -> NoReturn:
        raise RewriteRefused(f"A {self.model.__name__} never changes.")

    def delete(self) -> NoReturn:
        raise RewriteRefused(f"A {self.model.__name__} is never deleted.")


class AppendOnly(models.Model):
    objects = AppendOnlyQuerySet.as_manager()

    class Meta:
        abstract = True

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise RewriteRefused(f"A {type(self).__name__} never changes.")
        super().save(*args, **{**kwargs, "force_insert": True})

    def delete(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise RewriteRefused(f"A {type(self).__name__} is never deleted.")
