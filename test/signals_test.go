package test

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// timeout(1) signals its command and then the whole group, and systemd may follow SIGTERM with SIGHUP.
func TestSignalsSentTogetherCountAsOne(t *testing.T) {
	t.Parallel()
	c := withProfile(t, endless).start("run", "--json")
	c.await("in effect")
	require.NoError(t, c.Process.Signal(syscall.SIGTERM))
	require.NoError(t, c.Process.Signal(syscall.SIGHUP))
	assert.NotEmpty(t, c.exits(2).verdict().Run)
}
