"""The one place where an action that writes or trains asks for permission."""

import os
from pathlib import Path
from typing import Literal

from core import KparError

Action = Literal["train", "import", "evaluate", "delete"]


def refusal(action: Action, target: Path) -> str | None:
    """A sentence on why this visitor may not do this to `target`, or None if they may."""
    folder = next(each for each in target.absolute().parents if each.exists())
    return None if os.access(folder, os.W_OK) else f"Cannot {action} here: {folder} is not writable."


def require(action: Action, target: Path) -> None:
    if reason := refusal(action, target):
        raise KparError(reason)
