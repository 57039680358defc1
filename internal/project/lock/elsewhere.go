package lock

import (
	"fmt"
	"strings"

	"github.com/thesis/thesis/pkg/schema"
)

// Approved is Verify for a command whose worlds are judged on other machines. It
// returns the committed lock, which need not have programs for this platform.
func (s *Snapshot) Approved() (schema.Lock, error) {
	locked, _, err := Read(s.dir)
	if err != nil {
		return locked, err
	}
	if _, known := locked.Programs[OracleName][Platform]; known || len(locked.Programs[OracleName]) == 0 {
		_, err = s.Verify()
		return locked, err
	}
	here, there := *s, locked
	here.Programs, there.Programs = nil, nil
	if moved := here.Drift(there); len(moved) > 0 {
		err = schema.LockDrift.Reason("the test differs from %s:\n%s", Path, strings.Join(moved, "\n"))
	}
	return locked, err
}

// DigestOn returns the Digest that a snapshot has on a platform if it matches the lock.
func DigestOn(l schema.Lock, platform string) (schema.Digest, error) {
	s := Snapshot{Lock: l}
	s.Reason, s.Programs = "", map[string]map[string]schema.Program{}
	for name, platforms := range l.Programs {
		program, ok := platforms[platform]
		if !ok {
			return schema.Digest{}, fmt.Errorf("%s is not locked for %s", name, platform)
		}
		s.Programs[name] = map[string]schema.Program{platform: program}
	}
	return s.Digest()
}
