#!/bin/sh
# Prints what a service sees, a line for each argument: "FACT = VALUE". An argument is a function below and its operands.
# With "serve" as the last, the service stays, and tells its ROLE to whoever connects to port 80.

# shellcheck disable=SC2317 # The arguments call these.
{
  # reach NAME: who answers there, through the C library's resolver.
  reach() { nc -w 5 "$1" 80 </dev/null 2>/dev/null || echo nobody; }
  addresses() { nslookup -type=a "$1." 2>/dev/null | awk '/^Name:/ { getline; print $2 }'; }
  # dns NAME: who answers at each address that the name server gives.
  dns() { for address in $(addresses "$1"); do reach "$address"; done | sort | grep . || echo none; }
  reverse() { for address in $(addresses "$1"); do nslookup "$address" | awk '/name =/ { print $NF }'; done | sort; }
  refusal() { nslookup -type=a "$1." 2>&1 | grep -oE 'NXDOMAIN|SERVFAIL|REFUSED|timed out' | sort -u; }
  resolver() { sed -n "s/^$1 //p" /etc/resolv.conf; }
  variable() { eval "echo \"[\${$1-unset}]\""; }
  variables() { env | sed -n 's/^\([A-Za-z_]*\)=.*/\1/p' | sort; }
  ids() { id "-$1"; }
  content() { cat "$1" 2>/dev/null || echo unreadable; }
  files() { find "$1" | sort; }
  there() { if [ -e "$1" ]; then echo yes; else echo no; fi; }
  # mark FILE: makes it, late enough for a service that starts too early to miss it.
  mark() { sleep 0.5 && touch "$1" && echo made; }
  mode() { stat -c %a "$1"; }
  writable() { if (if [ -d "$1" ]; then : >"$1/new"; else : >>"$1"; fi) 2>/dev/null; then echo yes; else echo no; fi; }
  filesystem() { stat -f -c %T "$1"; }
  size() { echo $(($(stat -f -c '%b * %S' "$1"))); }
  runnable() { if : >"$1/empty" && chmod +x "$1/empty" && "$1/empty" 2>/dev/null; then echo yes; else echo no; fi; }
  limit() { sh -c "ulimit -$1"; }
}

set -f
for fact; do
  if [ "$fact" = serve ]; then
    echo 'looked = all'
    exec nc -ll -p 80 -e echo "$ROLE"
  fi
  # shellcheck disable=SC2046,SC2086,SC2116 # The words of a fact are a command, and those of a value go on one line.
  echo "$fact =" $($fact)
done
echo 'looked = all'
