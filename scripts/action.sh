#!/usr/bin/env bash
# The step of action.yml. Its inputs come in variables, and stay single arguments.
set -euo pipefail

verdicts=(PASS FAIL INCONCLUSIVE BUDGET_EXHAUSTED ORACLE_DRIFT CONFIG_ERROR)
status=2
# Until the runner sees this word again, nothing that a node logged is a workflow command.
resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$resume"
restriction=kernel.apparmor_restrict_unprivileged_userns lifted=''
finish() {
  [ -z "$lifted" ] || sudo -n sysctl -q -w "$restriction=1" || echo "$restriction could not be put back to 1"
  echo "::$resume::"
  printf 'verdict=%s\nexit-code=%d\n' "${verdicts[status]}" "$status" >>"$GITHUB_OUTPUT"
  [ "$status" -eq 0 ] || echo "::error title=thesis::${verdicts[status]} (exit code $status); see the job's summary"
  exit "$status"
}
trap finish EXIT
# The runner reads the two streams apart, so only one can keep its order.
exec 2>&1

case $INPUT_COMMAND in
run | search | regress | merge) ;;
*) printf 'command is %q, and must be run, search, regress or merge\n' "$INPUT_COMMAND" && status=5 && exit ;;
esac

thesis=$INPUT_THESIS
if [ -z "$thesis" ]; then
  thesis=$(mktemp -d "$RUNNER_TEMP/thesis-XXXXXX")/thesis
  "$(dirname "$0")/build.sh" "$(dirname "$thesis")"
fi
# Ubuntu keeps user namespaces from programs that have no AppArmor profile.
if [ "$(sysctl -n "$restriction" 2>/dev/null)" = 1 ] &&
  ! "$thesis" doctor --backend=embedded "--directory=$RUNNER_TEMP" >/dev/null 2>&1; then
  if sudo -n sysctl -q -w "$restriction=0"; then
    lifted=yes && echo "$restriction is 0 until this step ends"
  else
    echo "$restriction is 1, and without sudo it stays so"
  fi
fi
evidence=$(mktemp -d "$RUNNER_TEMP/thesis-evidence-XXXXXX")
echo "evidence=$evidence" >>"$GITHUB_OUTPUT"

project=("--directory=$INPUT_DIRECTORY")
args=("--junit=$evidence/junit.xml" "--summary=$GITHUB_STEP_SUMMARY")
[ -z "$INPUT_PROFILE" ] || args+=("--profile=$INPUT_PROFILE")
while read -r line; do
  [ -z "$line" ] || args+=("$line")
done <<<"${INPUT_ARGS//$'\r'/}"

code=0
"$thesis" "$INPUT_COMMAND" "${project[@]}" "${args[@]}" || code=$?

runs=()
if [ -f "$evidence/junit.xml" ]; then
  mapfile -t runs < <(sed -n 's/^ *<property name="run" value="\(r_[0-9a-f_]*\)".*/\1/p' "$evidence/junit.xml")
fi
for run in "${runs[@]}"; do
  "$thesis" runs export "${project[@]}" "$run" -o "$evidence/$run.tar.zst" || echo "$run could not be exported"
  "$thesis" report "${project[@]}" "$run" -o "$evidence/$run.html" || echo "$run has no report"
done

if [ "$code" -eq 0 ] && [ ${#runs[@]} -eq 0 ]; then
  echo "thesis reported no run, so nothing is proven: args must not hold --dry-run, --help or --junit"
elif [ "$code" -lt ${#verdicts[@]} ]; then
  status=$code
fi
