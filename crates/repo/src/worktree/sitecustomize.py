# Makes Python import this worktree's code where an install of the project, editable or not, would
# give it another checkout's. Every interpreter that git-gate's steps start loads it.
import os
import sys

# This worktree comes first.
ROOTS = [root for root in os.environ.get("GIT_GATE_CHECKOUTS", "").split("\n") if root]
PREFIXES = [os.path.realpath(it) for it in (sys.prefix, getattr(sys, "base_prefix", sys.prefix))]


def is_within(path, folder):
    return (path + "/").startswith(folder + "/")


def own_version(path):
    """None unless the path is among another checkout's sources."""
    path = os.path.realpath(path)
    root = max([it for it in ROOTS if is_within(path, it)] or ROOTS[:1], key=len)
    inner = path[len(root):]
    is_installed = "/." in inner or "/site-packages/" in inner + "/" or any(
        is_within(path, prefix) and len(prefix) > len(root) for prefix in PREFIXES)
    return None if root == ROOTS[0] or is_installed else ROOTS[0] + inner


def installed_from(folder):
    """The worktree's sources of each package that was copied here from another checkout."""
    for name in os.listdir(folder) if folder.endswith("-packages") and os.path.isdir(folder) else []:
        record = os.path.join(folder, name, "direct_url.json")
        if name.endswith(".dist-info") and os.path.isfile(record):
            with open(record, "rb") as file:
                before, _, after = file.read().partition(b'"file://')
            if after and b'"editable"' not in before + after:
                url = after.partition(b'"')[0]
                if b"%" in url:
                    from urllib.parse import unquote_to_bytes
                    url = unquote_to_bytes(url)
                own = own_version(os.fsdecode(url))
                if own and os.path.isdir(own):
                    yield own + "/src" if os.path.isdir(own + "/src") else own


class Finder:
    """For installs that use a link or a finder of their own, and no entry in sys.path."""

    @classmethod
    def find_spec(cls, name, path=None, target=None):
        later = sys.meta_path[sys.meta_path.index(cls) + 1:]
        specs = (it.find_spec(name, path, target) for it in later if hasattr(it, "find_spec"))
        spec = next((it for it in specs if it), None)
        own = spec and spec.has_location and own_version(spec.origin)
        if not own:
            return spec
        if not os.path.exists(own):
            raise ModuleNotFoundError("No module named %r in the tree under test" % name, name=name)
        from importlib.util import spec_from_file_location
        return spec_from_file_location(name, own)


entries = [it for it in sys.path if it != os.path.dirname(__file__)]
if ROOTS and sys.version_info >= (3, 6):
    entries = [new for it in entries for new in list(installed_from(it)) + [own_version(it) or it]]
    sys.meta_path.insert(0, Finder)
sys.path[:] = entries

# This file hides any other of its name, which must run too.
this = sys.modules.pop(__name__)
try:
    import sitecustomize
except ImportError:
    sys.modules[__name__] = this
