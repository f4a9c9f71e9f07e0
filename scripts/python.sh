# shellcheck shell=bash
# The Python environment of the tests and the linters, and the check of each way to install the package.

venv=$root/build/venv

# need_venv: installs the group `dev` of pyproject.toml, again whenever that file has changed.
need_venv() {
  need_packages python3-dev python3-venv
  if cmp -s "$root/pyproject.toml" "$venv/pyproject.toml"; then return 0; fi
  say "Installing Python's packages into $venv"
  python3 -m venv "$venv"
  { "$venv/bin/pip" install -q 'pip>=25.1' && "$venv/bin/pip" install -q --group "$root/pyproject.toml:dev"; } >&2 ||
    die "pip could not install the group dev of pyproject.toml"
  cp "$root/pyproject.toml" "$venv/"
}

# Installs from the checkout, from its last commit by a git URL, and from a wheel, each into a fresh environment.
test_pip() {
  prepare python
  local work source passed=0
  work=$(mktemp -d)
  # shellcheck disable=SC2064  # The local is gone by then.
  trap "rm -rf '$work'" EXIT
  cd "$work" || exit
  "$venv/bin/pip" wheel -q --no-deps -w wheels "$root"
  for source in wheels/*.whl "git+file://$root" "$root"; do
    python3 -m venv --clear env
    env/bin/pip install -q "$source"
    env/bin/python -c 'import importlib.resources as r, pycleat as xp
assert int(xp.sum(xp.arange(5))) == 10 and "def softmax" in (r.files(xp) / "_core.pyi").read_text()'
    passed=$((passed + 1))
  done
  env/bin/pip install -q scikit-learn "$(echo wheels/*.whl)[keras,onnx]"
  env/bin/python -c 'import pycleat.onnx'
  env/bin/python -m keras_cleat bench mobilenet --steps 1
  SCIPY_ARRAY_API=1 env/bin/python "$root/python/examples/scikit_learn.py"
  echo "pip: $((passed + 2)) passed, 0 failed" | tee "$root/build/pip.result"
}
