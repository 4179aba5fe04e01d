"""The first process of a sandbox. It runs in a bare interpreter, as the top-level package `inside`.

Every import here is paid for by every command, hence `_signal` and `_socket`, and no `typing` or `pathlib`.
"""
