package lock

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/schema"
)

const maxChecksums = 1 << 20

var (
	checksumLine = regexp.MustCompile(`^([[:xdigit:]]{64})\s+\*?(.+)$`)
	// releasedOracle is where an archive of a release unpacks the oracle.
	releasedOracle = regexp.MustCompile(`(?:^|[/\\])thesis_([^_/\\]+)_([a-z0-9]+)_([a-z0-9]+)[/\\]` + OracleName + `(?:\.exe)?$`)
)

// AddRelease records in l the oracle of every platform in a release's SHA256SUMS,
// and says what it changed. The release must be the one whose oracle l holds.
func AddRelease(l schema.Lock, path string) (moved []string, err error) {
	here := l.Programs[OracleName][Platform]
	released, err := readRelease(path)
	if err != nil {
		return nil, schema.ConfigInvalid.Reason("--checksums %s: %v", path, err).Try("give it the SHA256SUMS of a release, as `make dist` wrote it")
	}
	switch listed, ok := released[Platform]; {
	case !ok:
		return nil, schema.ConfigInvalid.Reason("--checksums %s lists no %s for %s, so nothing shows that it is this release's", path, OracleName, Platform).
			Try("lock on a platform that it lists")
	case listed != here.SHA256:
		return nil, schema.ConfigInvalid.Reason("--checksums %s is of another build: its %s for %s is %s, and the one installed is %s",
			path, OracleName, Platform, listed.Short(), here.SHA256.Short()).Try("install that release, or take the checksums of this one")
	}
	for _, platform := range slices.Sorted(maps.Keys(released)) {
		there := here
		if there.SHA256 = released[platform]; l.Programs[OracleName][platform] != there {
			l.Programs[OracleName][platform] = there
			moved = append(moved, fmt.Sprintf("%s: %s for %s", OracleName, there.SHA256.Short(), platform))
		}
	}
	return moved, nil
}

// readRelease returns the digest of each platform's oracle.
func readRelease(path string) (map[string]schema.Digest, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer f.Close()
	written, err := io.ReadAll(io.LimitReader(text.NewReader(f), maxChecksums+1))
	if err != nil {
		return nil, err
	}
	if len(written) > maxChecksums {
		return nil, fmt.Errorf("it is larger than %d bytes", maxChecksums)
	}
	oracles, version := map[string]schema.Digest{}, ""
	for i, line := range strings.Split(string(written), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		m := checksumLine.FindStringSubmatch(line)
		var digest schema.Digest
		if m == nil || digest.UnmarshalText([]byte(strings.ToLower(m[1]))) != nil || strings.ContainsRune(line, '\r') {
			return nil, fmt.Errorf("line %d is not a SHA-256 and a file's name", i+1)
		}
		name := releasedOracle.FindStringSubmatch(m[2])
		if name == nil {
			continue
		}
		platform := name[2] + "/" + name[3]
		if other, twice := oracles[platform]; twice && other != digest || version != "" && version != name[1] {
			return nil, fmt.Errorf("line %d is of a second release", i+1)
		}
		oracles[platform], version = digest, name[1]
	}
	if len(oracles) == 0 {
		return nil, fmt.Errorf("it lists no %s", OracleName)
	}
	return oracles, nil
}
