package corpus

import (
	"path/filepath"
)

// ExamineFolder is Examine for a bundle outside any corpus. A folder that has
// the name of a run must hold that run.
func ExamineFolder(dir string) (id string, b *Bundle, damage []Damage, err error) {
	if dir, err = filepath.Abs(dir); err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return "", nil, nil, failed("finding the bundle", err)
	}
	b = &Bundle{ID: filepath.Base(dir), Dir: dir}
	if d := b.load(); d != nil {
		return b.ID, nil, []Damage{*d}, nil
	}
	if idPattern.MatchString(b.ID) && b.ID != b.Verdict.Run {
		return b.ID, nil, []Damage{{".", Changed, "it holds the bundle of " + b.Verdict.Run}}, nil
	}
	b.ID = b.Verdict.Run
	return b.ID, b, b.Verify(), nil
}
