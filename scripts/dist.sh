#!/usr/bin/env bash
# Packs a release: scripts/dist.sh FOLDER [OS/ARCH…]. By default it packs all of scripts/platforms.
#
# The bytes depend on the commit, and not on the time, the user or the folder.
# It needs GNU tar, gzip, zip for Windows, and dpkg-deb for Linux.
set -euo pipefail
out=$(realpath -m "${1:?name the folder to write}")
shift
cd "$(dirname "$0")/.."
refuse() { echo "dist: $*" >&2 && exit 1; }

platforms=("$@")
[ $# -gt 0 ] || mapfile -t platforms <scripts/platforms
for platform in "${platforms[@]}"; do
  grep -qxF -- "$platform" scripts/platforms || refuse "$platform is not one of: $(xargs <scripts/platforms)"
  case $platform in linux/*) tool=dpkg-deb ;; windows/*) tool=zip ;; *) tool=tar ;; esac
  command -v "$tool" >/dev/null || refuse "$platform needs $tool"
done
[ "$(scripts/toolchain.sh)" = "go$(cat .go-version)" ] ||
  refuse "a release needs Go $(cat .go-version), so that others can build the same bytes"
SOURCE_DATE_EPOCH=$(git log -1 --no-show-signature --format=%ct) || refuse "a release is made from a git checkout"
export SOURCE_DATE_EPOCH TZ=UTC LC_ALL=C
unset GZIP TAR_OPTIONS ZIPOPT ZIP
umask 022
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/packed"

build() { [ -d "$work/$1" ] || GOOS=${1%/*} GOARCH=${1#*/} scripts/build.sh "$work/$1"; }

# settle gives a tree the modes and times that it has on every machine.
settle() {
  chmod -R u=rwX,go=rX,a-s "$1"
  find "$1" -exec touch -d "@$SOURCE_DATE_EPOCH" {} +
}

manual() { git ls-files -z README.md CONTRIBUTING.md DECISIONS.md OPEN_QUESTIONS.md docs ':!*.go' | xargs -0 cp --parents -t "$1"; }

archive() {
  local platform=$1 name=thesis_${version}_${1/\//_} shell
  mkdir -p "$work/$name"/{completions,schemas}
  cp "$work/$platform"/* "$work/$name/"
  cp schemas/*.json "$work/$name/schemas/"
  manual "$work/$name"
  for shell in bash zsh fish powershell; do
    "$THESIS" completion "$shell" >"$work/$name/completions/thesis.${shell/powershell/ps1}"
  done
  settle "$work/$name"
  (
    cd "$work"
    case $platform in
    windows/*) find "$name" | sort | zip -q -X -@ "packed/$name.zip" ;;
    *) tar --create --format=ustar --sort=name --owner=0 --group=0 --numeric-owner "$name" | gzip -n >"packed/$name.tar.gz" ;;
    esac
    sha256sum "$name"/thesis* >>programs
  )
}

debian() {
  local arch=${1#*/} root=$work/debian/$1 bytes
  scripts/install.sh "$work/$1" "$root/usr"
  mv "$root/usr/share/zsh"/{site-functions,vendor-completions}
  mkdir -p "$root/DEBIAN" "$root/usr/share/doc/thesis"
  manual "$root/usr/share/doc/thesis"
  cp deploy/apparmor "$root/usr/share/thesis/"
  install -m 755 deploy/debian/* "$root/DEBIAN/"
  (cd "$root" && find usr -type f | sort | xargs md5sum >DEBIAN/md5sums)
  bytes=$(find "$root/usr" -type f -exec cat {} + | wc -c)
  cat >"$root/DEBIAN/control" <<END
Package: thesis
Version: $version
Architecture: $arch
Maintainer: The thesis project
Installed-Size: $((bytes / 1024))
Recommends: ca-certificates, uidmap
Suggests: bash-completion, buildah, docker.io, etcd-server
Section: devel
Priority: optional
Description: fault-injection harness for distributed systems
 thesis boots a system from its Compose file, breaks it under load, has a
 locked oracle judge what the clients saw, and answers with an exit code.
END
  settle "$root"
  dpkg-deb --root-owner-group -Zgzip -z6 --build "$root" "$work/packed/thesis_${version}_$arch.deb" >/dev/null
}

host=$(go env GOHOSTOS)/$(go env GOHOSTARCH)
build "$host"
export THESIS=$work/$host/thesis
read -r _ version _ < <("$THESIS" version)
for platform in $(printf '%s\n' "${platforms[@]}" | sort -u); do
  echo "packing $platform"
  build "$platform"
  archive "$platform"
  [[ $platform != linux/* ]] || debian "$platform"
done
(cd "$work/packed" && sha256sum thesis_* | cat - ../programs >SHA256SUMS)

mkdir -p "$out"
rm -f "$out"/thesis_*.{tar.gz,zip,deb}
mv "$work/packed"/* "$out/"
ls "$out"
