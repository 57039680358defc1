package project

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	httpRegister = `read: {path: /$key}, write: {path: /$key, body: $value}`
	httpBank     = `open: {path: /o}, read: {path: /r}, transfer: {path: /$from/$to/$amount}`
	httpQueue    = `enqueue: {path: /$key/$value}, dequeue: {path: /$key}`
)

// loadHTTP loads a project whose client is on line 3, and has a profile that lays more over it on line 5.
func loadHTTP(t *testing.T, workload, requests, more string) (*Project, error) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "thesis.yaml"), []byte(`version: 1
nodes: [n1]
client: {type: http, port: 1, `+requests+`}
workload: {type: `+workload+`}
profiles: {default: {faults: [], client: {`+more+`}}}
`), 0o600))
	return Load(dir)
}

func TestRequestsThatDoNotFitTheWorkloadAreRefused(t *testing.T) {
	for _, c := range [][4]string{
		{"register", httpRegister, `read: {path: /kv}`, "5: client: read must use $key"},
		{"register", httpRegister, `write: {body: ""}`, "5: client: write must use $value"},
		{"register", httpRegister, `write: {held: {status: 409}}`, `5: unknown key "held"`},
		{"register", httpRegister, `setup: {path: /, retry: 1}`, `5: unknown key "retry"`},
		{"register", httpQueue, ``, "4: this http client cannot send the register workload's read"},
		{"queue", `enqueue: {path: /$key/$value}`, ``, "4: this http client cannot send the queue workload's dequeue"},
		{"bank", httpBank, `read: {path: /$key}`, "5: client: the bank workload's read cannot use $key; it has $id"},
		{"bank", httpBank, `read: {absent: {status: 410}}`, "5: client: the bank workload's read always has a value"},
		{"bank", httpBank, `transfer: {path: /$from/$to}`, "5: client: transfer must use $amount"},
		{"bank", httpBank, `headers: {K: $idd}`, "5: client: the header K has $idd, which means nothing"},
		{"queue", httpQueue, `headers: {K: $value}`, "$value, which means nothing to the queue workload's dequeue"},
	} {
		_, err := loadHTTP(t, c[0], c[1], c[2])
		assert.ErrorContains(t, err, c[3])
	}
}

func TestAClientsWarnings(t *testing.T) {
	for _, c := range [][4]string{
		{"bank", httpBank, `headers: {K: $id}, transfer: {path: /t, body: $value, retry: 2}`, ""},
		{"register", httpRegister, `headers: {K: $key}, read: {path: /r, retry: 1}`, ""},
		{"queue", httpQueue, `headers: {K: $value}, dequeue: {headers: {k: none}}`, ""},
		{"bank", httpBank, `transfer: {retry: 2}`, "thesis.yaml:5: client: transfer has retry but no $id"},
		{"register", httpRegister, `headers: {K: $nonce}`, "thesis.yaml:5: client: the header K has $nonce"},
		{"register", httpRegister, `headers: {K: $value}`, "workload's read, so that is sent as it is written"},
		{"register", httpRegister, `headers: {K: pa$$word}`, "sent as two dollar signs"},
		{"register", httpRegister + ", generate: {path: /}", ``,
			"thesis.yaml:3: client: no profile's workload has the operation generate"},
	} {
		p, err := loadHTTP(t, c[0], c[1], c[2])
		require.NoError(t, err, c[2])
		warnings := strings.Join(p.Profiles["default"].Warnings, "\n")
		assert.Contains(t, warnings, c[3])
		assert.Equal(t, c[3] == "", warnings == "", warnings)
	}
}
