#!/bin/sh
# Lists its files at each start. At the first, it waits for its clock to jump by a day and then changes them, in its
# root and in a volume. It syncs only the changes in the folders named kept.
set -e
if [ "$(id -u)" = 0 ]; then
  chown app /data
  exec gosu app "$0"
fi
# shellcheck disable=SC2046 # One line is wanted.
echo found $(grep -r . /srv /data | sort)
if mkdir /data/started; then
  jumped=$(($(date +%s) + 80000))
  # The first date is static, and the second loads libraries.
  until [ "$(/bin/date +%s)" -gt $jumped ] && [ "$(/usr/bin/date +%s)" -gt $jumped ]; do sleep 0.05; done
  for dir in /srv/lost /data/lost /srv/kept /data/kept; do
    cd $dir
    echo new >changed
    echo new >made
    rm deleted
    mv renamed moved
    case $dir in */kept) sync changed made . ;; esac
  done
  echo changed
fi
exec sleep 1000
