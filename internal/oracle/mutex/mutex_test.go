package mutex_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/oracle/mutex"
	"github.com/thesis/thesis/internal/oracle/sample"
	"github.com/thesis/thesis/internal/oracle/search"
	"github.com/thesis/thesis/pkg/oracle"
)

func TestOneAcquireTooManyIsFoundByCounting(t *testing.T) {
	const acquire, release = "1 :invoke :acquire nil\n1 :ok :acquire nil\n", "1 :invoke :release nil\n1 :ok :release nil\n"
	turns := "0 :invoke :acquire nil\n" + strings.Repeat(acquire+release, 20)
	f, err := mutex.Check(sample.Ops([]byte(turns+acquire+"0 :ok :acquire nil\n")), search.Limits{})
	require.NoError(t, err)
	require.Equal(t, mutex.TwoHolders, f.Class)
	require.Len(t, f.Witness.Ops, history.Handful)
	require.Contains(t, f.Witness.Steps[0].Text, "22 acquires, and at most 20")

	f, err = mutex.Check(sample.Ops([]byte(turns+"0 :ok :acquire nil\n")), search.Limits{Steps: 1e6, Memory: 1 << 30})
	require.NoError(t, err)
	require.Equal(t, oracle.OK, f.Status)
}

func TestBothClassesAreListed(t *testing.T) {
	for turns, want := range map[string][]string{
		"acquire acquire release":         {mutex.TwoHolders},
		"acquire acquire release release": {mutex.TwoHolders, mutex.UnheldRelease},
		"release acquire acquire":         {mutex.UnheldRelease, mutex.TwoHolders},
	} {
		var text string
		for f := range strings.FieldsSeq(turns) {
			text += "0 :invoke :" + f + " nil\n0 :ok :" + f + " nil\n"
		}
		f, err := mutex.Check(sample.Ops([]byte(text)), search.Limits{Steps: 1e6, Memory: 1 << 30})
		require.NoError(t, err)
		classes := []string{f.Class}
		for _, a := range f.Others {
			classes = append(classes, a.Class)
			require.False(t, sample.Plain(a.Witness.Ops, "release", sample.MutexStep), turns)
		}
		require.Equal(t, want, classes, turns)
	}
}
