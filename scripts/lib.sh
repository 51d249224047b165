# Shared by the scripts beside it, which source it.
# shellcheck shell=bash

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

say() { printf '== %s\n' "$*" >&2; }

# Installs whichever of these Debian packages are missing.
need_packages() {
  local package missing=() as_root=()
  if ! command -v dpkg-query >/dev/null; then
    say "This is not Debian or Ubuntu, so see to these yourself: $*"
    return
  fi
  for package; do
    [[ $(dpkg-query -Wf '${db:Status-Status}\n' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "Installing ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# shellcheck disable=SC2034
build_packages=(gcc libc6-dev cmake ninja-build pkg-config
  libuv1-dev libcjson-dev liblua5.4-dev libsqlite3-dev libsodium-dev libcurl4-openssl-dev
  libvterm-dev libmicrohttpd-dev libpq-dev)

# Configures and builds in the folder $1, with the CMake options that follow.
build_in() {
  local folder=$1
  shift
  say "Building in $folder"
  cmake -S . -B "$folder" -G Ninja --log-level=WARNING "$@" >/dev/null
  cmake --build "$folder" -- --quiet
}

# Installs the npm packages that the folder $1 pins into build/$2, once.
need_npm_packages() {
  local from=$1 into=build/$2
  cmp -s "$from/package.json" "$into/package.json.installed" && return
  command -v npm >/dev/null || need_packages npm
  say "Installing the npm packages of $from"
  mkdir -p "$into"
  cp "$from/package.json" "$into/"
  (cd "$into" && npm install --ignore-scripts --no-audit --no-fund --no-package-lock --loglevel=error)
  cp "$from/package.json" "$into/package.json.installed"
}

# Installs the conda-forge packages that follow into the folder $1, once.
need_conda_package() {
  [[ -d $1/bin ]] && return
  say "Installing ${*:2}"
  micromamba create -q -y -p "$PWD/$1" -c conda-forge "${@:2}"
}

# Runs a command in a PID namespace where one can be made, so that no mistake in clean-up can
# touch anything else. The shell stays as its first process, to reap orphans.
isolated() {
  local unshare=(unshare --pid --fork --mount-proc --kill-child)
  ((EUID == 0)) || unshare+=(--map-current-user)
  if "${unshare[@]}" true 2>/dev/null; then
    "${unshare[@]}" bash -c '"$@"; exit' - "$@"
  else
    "$@"
  fi
}
