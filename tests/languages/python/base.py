"""Keeps the interface out of plugin.py, so that the build's first guess is wrong."""

from lontra import Compute


class Base(Compute):
    pass
