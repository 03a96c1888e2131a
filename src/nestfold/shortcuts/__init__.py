"""Computations that serve a whole group of candidates. The first that accepts a step is taken."""

from nestfold.shortcuts.base import Shortcut

SHORTCUTS: tuple[Shortcut, ...] = ()
