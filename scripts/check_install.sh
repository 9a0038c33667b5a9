#!/usr/bin/env bash
# Install outside the checkout, from a built wheel and from the git URL, and run a demo and a crawl.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
server=
trap '[ -z "$server" ] || kill "$server"; rm -rf "$work"' EXIT
cd "$work"

"$root/.venv/bin/python" -m build --outdir dist "$root" >build.log 2>&1 || { cat build.log; exit 1; }
"$root/.venv/bin/python" -m venv venv
mkdir site
echo '<title>Home</title><p>Hello. <a href="next.html">Next</a>' >site/index.html
echo '<title>Next</title><p>Goodbye.' >site/next.html
venv/bin/python -u -m http.server --bind 127.0.0.1 --directory site 0 >server.log 2>&1 &
server=$!

for source in dist/*.whl "git+file://$root"; do
  venv/bin/pip install --quiet --constraint "$root/constraints.txt" "$source"
  venv/bin/pageshape demo --db demo.db >demo.log
  grep -q '^#[0-9]* redesign' demo.log
  venv/bin/pageshape report --db demo.db
  venv/bin/pageshape crawl "$(grep -o -m1 'http://127[^)]*' server.log)" --delay 0 --db crawl.db
  [ "$(venv/bin/pageshape export --db crawl.db --nl | grep -c '"state": "ok"')" = 2 ]
  venv/bin/pip uninstall --quiet --yes pageshape
  rm crawl.db
  echo "installed and ran from $source"
done
