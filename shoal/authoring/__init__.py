"""Making, preparing, checking, calibrating, importing and exporting benchmark folders. Imports no Django."""
