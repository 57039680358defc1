#!/usr/bin/env bash
# Runs the README's commands in the working folder: scripts/readme.sh REPOSITORY
#
# The repository stands in for the published one. A line must exit 0, unless its
# comment begins with another code. It installs into $HOME, so give it a new one.
set -euo pipefail
origin=${1:?name the repository to clone}
export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=url.file://$origin.insteadOf GIT_CONFIG_VALUE_0=https://github.com/thesis/thesis
# On a host with no etcd, the example must fail rather than ask a public registry.
export ETCD_IMAGE=127.0.0.1:1/etcd
own_tmp=$PWD/tmp/ seen=''
mkdir "$own_tmp"

# shellcheck disable=SC2016 # The backquotes are Markdown's.
mapfile -t lines < <(git -C "$origin" show HEAD:README.md | sed -n '/^```sh$/,/^```$/{/^```/!p}')
for line in "${lines[@]}"; do
  want=0 got=0 began=$SECONDS
  [[ ! $line =~ \#\ exit\ ([0-9]) ]] || want=${BASH_REMATCH[1]}
  printf '\n$ %s\n' "$line"
  eval "${line//\/tmp\//$own_tmp}" </dev/null || got=$?
  echo "exit $got, after $((SECONDS - began))s"
  [ "$got" = "$want" ] || { echo "the README promises exit $want" >&2 && exit 1; }
  seen+=$got
done
[[ $seen = *0*1* ]] || { echo "the README no longer shows a PASS and then a FAIL" >&2 && exit 1; }
