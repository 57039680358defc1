package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyTestsThatRanAndPassedAreGreen(t *testing.T) {
	const pass = `{"Action":"pass","Package":"p","Test":"A"}` + "\n"
	const skip = `{"Action":"output","Package":"p","Test":"B","Output":"x.go:1: NOT PROVEN: needs etcd\n"}
{"Action":"skip","Package":"p","Test":"B"}`
	for name, c := range map[string]struct {
		events        string
		strict, green bool
		says          string
	}{
		"passed":          {pass, true, true, "1 passed, 0 failed, 0 skipped"},
		"nothing ran":     {"", false, false, "0 passed"},
		"failed":          {pass + `{"Action":"fail","Package":"p","Test":"B"}`, false, false, "1 failed"},
		"did not compile": {pass + `{"Action":"fail","Package":"q"}`, false, false, "1 passed"},
		"skipped":         {pass + skip, false, true, "NOT PROVEN p B: needs etcd"},
		"skipped in CI":   {pass + skip, true, false, "1 skipped"},
	} {
		var out strings.Builder
		assert.Equal(t, c.green, tally(strings.NewReader(c.events), &out, c.strict), name)
		assert.Contains(t, out.String(), c.says, name)
	}
}
