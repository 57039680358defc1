#!/usr/bin/env bash
# Makes a bare repository whose HEAD is the source as it is now, committed or not: scripts/snapshot.sh FOLDER
set -euo pipefail
to=$(realpath -m "${1:?name the folder to write}")
cd "$(dirname "$0")/.."

git clone --quiet --bare --no-hardlinks . "$to"
export GIT_DIR=$to GIT_WORK_TREE=$PWD
git read-tree HEAD
git add --all
git diff --cached --quiet ||
  git -c user.name=snapshot -c user.email=snapshot@example.invalid commit --quiet --message='Uncommitted changes'
