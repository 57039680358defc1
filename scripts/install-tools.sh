#!/usr/bin/env bash
# Source this, as root on Debian, to install what the tests need and put it on PATH.

packages=(bash-completion zip etcd-server docker.io tini iproute2 jq shellcheck zstd mypy python3 postgresql redis-server redis-sentinel
  chromium fonts-dejavu-core node-typescript)
if dpkg-query -W -f='${db:Status-Status}\n' "${packages[@]}" 2>&1 | grep -qv '^installed$'; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}"
fi

tools=${XDG_CACHE_HOME:-$HOME/.cache}/thesis-tools
from_conda=(actionlint golangci-lint docker-compose)
if [ "$(cat "$tools/installed" 2>/dev/null)" != "${from_conda[*]}" ]; then
  rm -rf "$tools"
  micromamba create -y -q -p "$tools" -c conda-forge "${from_conda[@]}"
  echo "${from_conda[*]}" >"$tools/installed"
fi
PATH=$PATH:$tools/bin
