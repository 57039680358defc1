package testenv

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// asRoot runs a shell script in the folder of scripts, and returns what it printed.
func asRoot(t *testing.T, script string) string {
	t.Helper()
	NeedDocker(t)
	if os.Geteuid() != 0 {
		Need(t, "root", errors.New("only root can make a cgroup"))
	}
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir, cmd.Env = filepath.Join(Root(), "scripts"), append(os.Environ(), "WORK="+t.TempDir())
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return string(out)
}

// dd fills a buffer of the given size, and no more, so a missing cap harms nothing.
func TestTheCapBindsMemoryAndProcesses(t *testing.T) {
	out := asRoot(t, `export THESIS_CAP_MEMORY=100 THESIS_CAP_TASKS=20
		for size in 50M 200M; do
			./capped.sh dd if=/dev/zero of=/dev/null bs=$size count=1 && echo "$size: 0" || echo "$size: $?"
		done
		for n in 10 40; do
			./capped.sh sh -c "for i in \$(seq $n); do sleep 600 & done" && echo "$n: 0" || echo "$n: refused"
		done
		./capped.sh grep -o 'thesis-cap[^/]*' /proc/self/cgroup | tail -n 1 >"$WORK/name"
		echo "left of $(cat "$WORK/name"): $(find /sys/fs/cgroup -name "$(cat "$WORK/name")" 2>/dev/null)."`)
	assert.Subset(t, strings.Split(out, "\n"), []string{"50M: 0", "200M: 137", "10: 0", "40: refused"}, out)
	assert.Regexp(t, `left of thesis-cap\S+: \.`, out)
}

func TestTheCapBindsTheContainersOfAPrivateEngine(t *testing.T) {
	NeedProgram(t, "docker")
	out := asRoot(t, `THESIS_CAP_MEMORY=600 ./capped.sh ./private-docker.sh bash -ec '
		{ echo /bin/dd; ldd /bin/dd | grep -o "/[^ ]*"; } | cut -c2- | tar -C / -chT - | docker import - dd
		for size in 100M 1000M; do
			docker run --rm --network none dd /bin/dd if=/dev/zero of=/dev/null bs=$size count=1 && echo "$size: 0" || echo "$size: $?"
		done'`)
	assert.Subset(t, strings.Split(out, "\n"), []string{"100M: 0", "1000M: 137"}, out)
}

// In a pid namespace of its own, the test can choose which pid comes next.
func TestTheEndOfAnEngineSparesWhoeverTookItsPids(t *testing.T) {
	out := asRoot(t, `cat >"$WORK/reuse" <<'END'
		init=$THESIS_TEST_DOCKER_PID
		holder=$(cut -d' ' -f4 /proc/$init/stat)
		kill -KILL $init
		for pid in $init $holder; do
			until [ ! -e /proc/$pid ]; do sleep 0.01; done
			echo $((pid - 1)) >/proc/sys/kernel/ns_last_pid
			sleep 600 &
			[ $! = $pid ]
			echo $pid >>"$WORK/pids"
		done
END
		unshare --pid --fork --mount-proc bash -ec '
			./private-docker.sh bash -e "$WORK/reuse"
			for pid in $(cat "$WORK/pids"); do grep -H State: /proc/$pid/status; done'`)
	assert.Regexp(t, `(?s)State:\s+[SRD].*State:\s+[SRD]`, out)
}
