"""What this machine offers: processor cores, folders for pisnap's files and a time zone."""

import os
from contextlib import suppress
from pathlib import Path

import platformdirs

from pisnap.atomic import write_whole
from pisnap.errors import FileError, UsageError
from pisnap.textfiles import read_small
from pisnap.zones import zone

CONFIG_NAME = "pisnap.toml"
_POINTER_NAME = "default.txt"  # in the configuration folder: the path of the file that `init` wrote
_CGROUP = Path("/sys/fs/cgroup")
# Beyond this, the disk and the merge in the parent are the limit.
_MOST_WORKERS = 16


def cache_folder() -> Path:
    return _xdg_folder("XDG_CACHE_HOME") or platformdirs.user_cache_path("pisnap")


def data_folder() -> Path:
    """For what cannot be made again, such as the archive."""
    return _xdg_folder("XDG_DATA_HOME") or platformdirs.user_data_path("pisnap")


def _config_folder() -> Path:
    return _xdg_folder("XDG_CONFIG_HOME") or platformdirs.user_config_path("pisnap")


def _xdg_folder(variable: str) -> Path | None:
    # platformdirs reads these variables on some systems only; users set them on others too.
    named = os.environ.get(variable, "")
    return Path(named, "pisnap") if os.path.isabs(named) else None


def usual_config() -> Path | None:
    """The file that applies in a folder that has none: the user's own, or else that of `init`."""
    folder = _config_folder()
    if os.path.lexists(folder / CONFIG_NAME):
        return folder / CONFIG_NAME
    with suppress(OSError):
        named = os.fsdecode(read_small(folder / _POINTER_NAME, 2**16)).rstrip("\r\n")
        return Path(named) if os.path.isfile(named) else None
    return None


def remember_config(path: Path) -> Path | None:
    """Make this the usual file, unless there is one. Return the one that now is."""
    if usual_config() is None:
        with suppress(OSError, FileError):
            (folder := _config_folder()).mkdir(parents=True, exist_ok=True)
            write_whole(folder / _POINTER_NAME, [os.fsencode(path), b"\n"])
    return usual_config()


def local_zone() -> str:
    """The machine's time zone, or UTC if it cannot be told."""
    import warnings

    import tzlocal

    try:
        with warnings.catch_warnings(action="ignore"):
            tzlocal.reload_localzone()  # a server may outlive a change of zone
            return zone(tzlocal.get_localzone_name() or "UTC").key.replace("Etc/UTC", "UTC")
    except (UsageError, LookupError, ValueError, OSError):
        return "UTC"


def available_cores(cgroup: Path = _CGROUP) -> int:
    """The cores this process may use, which in a container are fewer than the machine's."""
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):  # no such limit, or a quota of "max"
            quota, period = map(
                int, " ".join((cgroup / name).read_text() for name in files).split()
            )
            if quota > 0:
                cores = min(cores, -(-quota // period))
    return min(cores, _MOST_WORKERS)
