#!/usr/bin/env bash
# Installs built programs, with their completions and schemas: scripts/install.sh BIN PREFIX
#
# If BIN is for another platform, THESIS names a thesis that runs on this one.
set -euo pipefail
source=$(dirname "$0")/..
bin=$1 prefix=${2/#\~/${HOME:-}}
umask 022

mkdir -p "$prefix"/{bin,share/{bash-completion/completions,zsh/site-functions,fish/vendor_completions.d,thesis/schemas}}
install -m 755 "$bin/thesis" "$bin/thesis-oracle" "$prefix/bin/"
install -m 644 "$source"/schemas/*.json "$prefix/share/thesis/schemas/"
thesis=${THESIS:-$bin/thesis}
"$thesis" completion bash >"$prefix/share/bash-completion/completions/thesis"
"$thesis" completion zsh >"$prefix/share/zsh/site-functions/_thesis"
"$thesis" completion fish >"$prefix/share/fish/vendor_completions.d/thesis.fish"
