"""What Shoal adds to Django's ORM: rows that never change, ordered JSON, and its PostgreSQL back end."""
