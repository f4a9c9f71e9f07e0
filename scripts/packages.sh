# shellcheck shell=bash
# Installing what is missing. Progress goes to standard error, so that a program's output can be piped.

say() { echo "==> $*" >&2; }

die() {
  echo "./run: $*" >&2
  exit 1
}

# need_packages DEBIAN_PACKAGE...: does nothing without apt, where CMake names whatever it does not find.
need_packages() {
  command -v apt-get >/dev/null || return 0
  local package missing=() as_root=()
  for package in $(printf '%s\n' "$@" | sort -u); do
    [[ $(dpkg-query -W -f '${db:Status-Abbrev}' "$package" 2>/dev/null) == *[ih]i* ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  if [[ -n ${CLEAT_NO_INSTALL:-} ]]; then
    say "Going on without these packages: ${missing[*]}"
    return 0
  fi
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "as root, run: apt-get install ${missing[*]} (or set CLEAT_NO_INSTALL=1)"
    as_root=(sudo)
  fi
  say "Installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}"
  "${as_root[@]}" apt-get update -qq >&2 || say "Some package lists could not be updated"
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" \
    </dev/null >&2 || die "apt-get could not install: ${missing[*]}"
}

# Installs PoCL, which runs OpenCL on the CPU, if no driver offers a device.
need_driver() {
  if command -v clinfo >/dev/null && [[ $(clinfo -l 2>/dev/null) != *Device* ]]; then need_packages pocl-opencl-icd; fi
}

# need_conda_package FOLDER PACKAGE PATH: installs a conda-forge package that Debian lacks into a folder of its own,
# unless the folder has that path already.
need_conda_package() {
  [[ ! -e $1/$3 ]] || return 0
  local conda
  conda=$(command -v micromamba || command -v mamba || command -v conda) ||
    die "$2 comes from conda-forge, which needs micromamba, mamba or conda in PATH"
  say "Installing $2 from conda-forge into $1"
  "$conda" create -q -y -p "$1" -c conda-forge "$2" </dev/null >&2
}
