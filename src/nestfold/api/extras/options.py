"""Checks of the extras' options."""

import numpy as np

from nestfold.api.extras.base import Extra
from nestfold.errors import NestfoldError


def check_count(extra: Extra, option: str, least: int, most: int) -> None:
    """Refuse anything but a whole number in range, and store it as a plain one."""
    value = getattr(extra, option)
    if not np.issubdtype(type(value), np.integer) or not least <= value <= most:
        raise NestfoldError(
            f"{option}={value!r} of the extra {extra.name!r} is no usable count.",
            f"Give a whole number from {least:,} to {most:,}.",
        )
    object.__setattr__(extra, option, int(value))
