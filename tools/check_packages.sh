#!/bin/sh
# Installs pisnap from a wheel, an sdist and a git URL (the last commit), each into a clean
# environment, and checks that it writes the golden demo report from outside the checkout
# and holds the Pi package and the plugin for Claude Code.
set -eu
checkout=$PWD
python=$checkout/$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"$python" -m build --outdir "$scratch/dist" . > "$scratch/build.log" 2>&1 ||
    { cat "$scratch/build.log"; exit 1; }
cd "$scratch"
for source in dist/*.whl dist/*.tar.gz "git+file://$checkout"; do
    "$python" -m venv --clear env
    env/bin/pip install --quiet --disable-pip-version-check \
        --constraint "$checkout/constraints.txt" "$source"
    XDG_CACHE_HOME=$scratch/cache env/bin/pisnap snapshot global --demo --no-open -o demo.html
    cmp demo.html "$checkout/golden/expected/demo-global.html"
    diff -r "$(env/bin/pisnap pi-package)" "$checkout/src/pisnap/pi_package"
    diff -r "$(env/bin/pisnap claude-plugin)" "$checkout/src/pisnap/claude_plugin"
    echo "ok: ${source%%:*}"
done
