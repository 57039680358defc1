package lock

import (
	"bytes"
	"debug/buildinfo"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"github.com/thesis/thesis/pkg/schema"
)

// OracleName is the binary that holds the built-in oracles.
const OracleName = "thesis-oracle"

// FindOracle returns the absolute path of thesis-oracle: $THESIS_ORACLE if that
// is set, and otherwise the one beside this program. It never looks on PATH.
func FindOracle() (string, error) {
	if path := os.Getenv("THESIS_ORACLE"); path != "" {
		if !isFile(path) {
			return "", schema.OracleMissing.Reason("THESIS_ORACLE is %s, where there is no file", path)
		}
		return filepath.Abs(path)
	}
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return "", schema.OracleMissing.Reason("THESIS_ORACLE is not set, and thesis cannot find its own folder: %v", err)
	}
	path := filepath.Join(filepath.Dir(self), executable(OracleName))
	if !isFile(path) {
		return "", schema.OracleMissing.Reason("THESIS_ORACLE is not set, and there is no %s", path)
	}
	return path, nil
}

func executable(name string) string {
	if runtime.GOOS == "windows" && !strings.HasSuffix(name, ".exe") {
		return name + ".exe"
	}
	return name
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

var oracleVersion = regexp.MustCompile(OracleName + ` version (\d[\w.+-]*)\n`)

// Identify reads what a binary says of itself, without running it.
func Identify(binary []byte) schema.Program {
	p := schema.Program{SHA256: schema.Sum(binary)}
	if m := oracleVersion.FindSubmatch(binary); m != nil {
		p.Version = string(m[1])
	}
	if info, err := buildinfo.Read(bytes.NewReader(binary)); err == nil {
		p.Toolchain = info.GoVersion
	}
	return p
}

func (s *Snapshot) addProgram(name, path string) error {
	if s.programs[name] != nil {
		return nil
	}
	f, err := readFile(path)
	s.programs[name] = f.data
	s.Programs[name] = map[string]schema.Program{Platform: Identify(f.data)}
	return err
}
