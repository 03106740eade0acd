"""Python runs this first in a private copy. What would be imported from the checkout comes from the copy instead."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

COPY = os.environ.get("TAGOUT_COPY", "")
CHECKOUTS = [root for root in os.environ.get("TAGOUT_CHECKOUT", "").split("\n") if root]


def in_copy(path: str) -> str:
    for root in CHECKOUTS:
        if (path + "/").startswith(root + "/"):
            return COPY + path[len(root) :]
    return path


class Redirect:
    """An editable install may have a finder of its own, which knows the checkout's path without sys.path."""

    @classmethod
    def find_spec(cls, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        for finder in sys.meta_path[sys.meta_path.index(cls) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is None:
                continue
            if spec.origin is None or in_copy(spec.origin) == spec.origin:
                return spec
            if not os.path.exists(in_copy(spec.origin)):
                raise ModuleNotFoundError(f"No module named {name!r} in this private copy", name=name)
            from importlib.util import spec_from_file_location

            return spec_from_file_location(name, in_copy(spec.origin))
        return None


# An interpreter that was started from the checkout's own environment has its library there.
if in_copy(sys.prefix) == sys.prefix:
    sys.path[:] = [in_copy(folder) for folder in sys.path]
    sys.meta_path.insert(0, Redirect)

# This file hides the interpreter's own of the same name.
sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
this = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError:
    sys.modules["sitecustomize"] = this
