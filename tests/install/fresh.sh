#!/usr/bin/env bash
# The last commit on a minimal Debian, as root and then as a user; its package on another; and a
# build against the newer libraries in build/newer. `scripts/test --fresh` runs this.
set -euo pipefail
source "$(dirname "$0")/../../scripts/lib.sh"

place=$PWD/build/fresh

# Runs the script $2 in the system $1. Its mounts go with the namespace.
inside() {
  # shellcheck disable=SC2016
  unshare --mount --pid --fork --kill-child bash -ec '
    mount --bind "$1" "$1" && mount -t proc proc "$1/proc" && mount --rbind /dev "$1/dev"
    cd "$1" && mkdir -p .old && pivot_root . .old && cd / && umount -l .old
    env -i PATH=/usr/sbin:/usr/bin HOME=/root bash -ec "$2"' - "$place/$1" "$2"
}

rm -rf "$place"
mkdir -p "$place"
say "A minimal Debian"
# shellcheck source=/dev/null
debootstrap --variant=minbase "$(source /etc/os-release && echo "$VERSION_CODENAME")" "$place/source" >"$place/log"
cp -r /etc/hosts /etc/resolv.conf "$place/source/etc"
cp /etc/apt/apt.conf.d/*prox* "$place/source/etc/apt/apt.conf.d" 2>/dev/null || true
cp -a "$place/source" "$place/package"
git archive --prefix=plugrun/ HEAD | tar -x -C "$place/source/root"

say "The README's commands, as root"
inside source 'cd /root/plugrun && scripts/demo >/dev/null && scripts/test && scripts/package'

say "The same, as a user"
inside source 'useradd -m user'
git archive --prefix=plugrun/ HEAD | tar -x -C "$place/source/home/user"
inside source 'chown -R user /home/user && su - user -c "cd plugrun && scripts/demo >/dev/null && scripts/test"'

say "The package, with nothing else"
cp "$place"/source/root/plugrun/build/plugrun_*.deb "$place/package/tmp"
inside package '
  apt-get update -qq && apt-get install -y -qq --no-install-recommends /tmp/plugrun_*.deb >/dev/null
  mkdir /project && cd /project && git init -q && git -c user.name=- -c user.email=- commit -qm 1 --allow-empty
  plugrun init && plugrun start s --rm -- touch notes && plugrun new cache && plugrun test cache
  timeout --preserve-status 1 plugrun serve'

say "Newer libraries"
newer=$PWD/build/newer
ln -sf lua.pc "$newer/lib/pkgconfig/lua5.4.pc" # or Debian's would be found first
PKG_CONFIG_PATH=$newer/lib/pkgconfig build_in build/on-newer -DPLUGRUN_TESTS=ON -DPLUGRUN_WERROR=ON \
  -DPLUGRUN_STATIC=OFF "-DCMAKE_PREFIX_PATH=$newer" "-DCMAKE_BUILD_RPATH=$newer/lib"
isolated ctest --test-dir build/on-newer --output-on-failure --progress
isolated /usr/bin/python3 -B tests/e2e/run.py tests/e2e build/on-newer
rm -rf "$place"
