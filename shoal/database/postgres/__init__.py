"""Django's PostgreSQL back end, made to notice at once that the database has gone, and that it is back."""
