#!/usr/bin/env bash
# Usage: plan-projects.sh FOLDER
# For each Compose project in FOLDER, says whether Compose accepts it, whether it reaches the host, and whether
# thesis plans it with no edit and no override file. It works on copies, and uses no engine.
# Needs jq and docker-compose. THESIS names the binary (default: bin/thesis), and BACKEND the backend (default: docker).
set -euo pipefail
folder=$(realpath "${1:?give a folder of Compose projects}")
thesis=$(realpath "${THESIS:-$(dirname "$0")/../bin/thesis}")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export DOCKER_HOST=unix:///nonexistent/docker.sock

# Lists how a project reaches the host. It reads Compose's own model, so that thesis does not mark its own work.
reaches='[.services[] | (
  (to_entries[] | select(.key | IN("privileged", "devices", "gpus", "use_api_socket")) | select(.value) | .key),
  (to_entries[] | select(.value == "host" and (.key | IN("network_mode", "pid", "ipc", "uts", "cgroup"))) | .key),
  (.volumes[]? | select(.type == "bind") | .source
    | select(test("\\.sock$|^/$|^/(dev|proc|sys|run|var/run|var/lib/docker)(/|$)") and . != "/dev/null"))
)] | unique | join(" ")'

plan() { "$thesis" oracles lock --reason calibration && "$thesis" run --dry-run --backend "${BACKEND:-docker}"; }

# init may propose an override file, or to leave a service out. This test takes every service as it is written.
plan_as_written() {
  rm -rf thesis.yaml compose.thesis.yaml .prothesis
  cat >thesis.yaml <<'EOF'
version: 1
workload: {type: commands, drivers: [{run: [sh, -c, "true"]}]}
profiles: {default: {faults: []}}
EOF
  plan
}

total=0 accepted=0 contained=0 planned=0
echo "| Project | Compose accepts it | Reaches the host by | Planned unedited |"
echo "|---|---|---|---|"
for project in "$folder"/*/; do
  name=$(basename "$project")
  cp -R "$project" "$scratch/$name"
  cd "$scratch/$name"
  total=$((total + 1)) accepts=no host="" result=yes
  if model=$(docker-compose config --format json 2>/dev/null); then
    accepts=yes accepted=$((accepted + 1)) host=$(jq -r "$reaches" <<<"$model")
  fi
  if ! { "$thesis" init && plan && plan_as_written; } >/dev/null 2>"$scratch/errors"; then
    result="no: $(grep -v '^ *try: ' "$scratch/errors" | tail -n 1)"
  fi
  if [[ $accepts == yes && -z $host ]]; then
    contained=$((contained + 1))
    [[ $result != yes ]] || planned=$((planned + 1))
  fi
  echo "| $name | $accepts | $host | $result |"
  cd "$scratch"
  rm -rf "${scratch:?}/$name"
done
echo
echo "$total projects. Compose accepts $accepted. Of those, $contained do not reach the host, and $planned of these are planned unedited."
((planned * 10 >= contained * 9))
