"""The science: benchmark folders, readers, metrics, verifier kinds and criteria. Imports no Django."""
