#!/bin/sh
# Runs pisnap in Python for Windows under Wine, in a scratch prefix: first the walk through the
# README, whose output must be that of this system, and then pytest with the arguments given.
set -eu
checkout=$PWD
python=$checkout/$1
shift
command -v wine > /dev/null || { echo "This needs Wine: apt-get install wine wine64 binutils"; exit 1; }
scratch=$(mktemp -d)

alone() {
    env -i PATH="$PATH" HOME="$scratch" LC_ALL=C.UTF-8 WINEPREFIX="$scratch/prefix" \
        WINEDEBUG=-all WINEDLLOVERRIDES="mscoree,mshtml=" "$@"
}
trap 'alone wineserver -k || true; rm -rf "$scratch"' EXIT

# Python starts only if its outputs are pipes, and a pipe hides the exit code.
windows_python() {
    rm -f "$scratch/passed"
    {
        alone PYTHONPATH="Z:$checkout/src" wine "$checkout/.tools/windows/python.exe" "$@" &&
            touch "$scratch/passed"
    } < /dev/null 2>&1 | cat
    test -e "$scratch/passed"
}

alone wine winecfg -v win10
# pydantic needs one function of a library that Wine 8 lacks, and another library has its equal.
library=$scratch/prefix/drive_c/windows/system32/bcryptprimitives.dll
if ! test -e "$library"; then
    printf 'LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n' \
        > "$scratch/forward.def"
    ld -m i386pep --shared -e 0 -o "$library" "$scratch/forward.def"
fi

alone "$python" -m tools.walk "$scratch/linux"
windows_python -m tools.walk "Z:$scratch/windows"
diff -r --exclude .lock "$scratch/linux" "$scratch/windows"
echo "ok: $(find "$scratch/windows" -type f | wc -l) files have the same bytes on both systems"
windows_python -m pytest -q -p no:cacheprovider "$@"
