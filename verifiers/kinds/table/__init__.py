"""The table kind: submitted tables join their keys by id, and each quantity is one endpoint of such a pair."""
