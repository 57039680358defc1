package corpus

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/schema"
)

// PinsFile is committed. It has one run's id a line, and comments from a #.
const PinsFile = ".prothesis/pins"

// readText reads a file that people edit, whatever its byte-order mark and line
// ends. One that is absent is empty.
func readText(path string) (string, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) && !exists(path) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return text.DecodeLines(data), nil
}

// pinLine is a line of the pins file. A blank line or a comment has no id.
type pinLine struct{ id, note, text string }

func (c *Corpus) readPins() ([]pinLine, error) {
	text, err := readText(filepath.Join(c.project, PinsFile))
	if err != nil {
		return nil, failed("reading the pins", err)
	}
	var lines []pinLine
	for line := range strings.Lines(text) {
		id, note, _ := strings.Cut(line, "#")
		if id = strings.TrimSpace(id); id != "" && !idPattern.MatchString(id) {
			return nil, schema.ConfigInvalid.Reason("%s:%d: %.80q is not a run's whole id", PinsFile, len(lines)+1, id).
				Try("write one id a line, and begin any note with #")
		}
		lines = append(lines, pinLine{id, strings.TrimSpace(note), strings.TrimSuffix(line, "\n")})
	}
	return lines, nil
}

// Pins returns the note of each pinned run, by id.
func (c *Corpus) Pins() (map[string]string, error) {
	lines, err := c.readPins()
	pins := map[string]string{}
	for _, line := range lines {
		if line.id != "" {
			pins[line.id] = line.note
		}
	}
	return pins, err
}

// Pin keeps a run from being pruned. It reports whether the file changed.
func (o *Owner) Pin(name, note string) (id string, changed bool, err error) {
	e, err := o.Resolve(name)
	if err != nil {
		return "", false, err
	}
	if err := e.Available(); err != nil {
		return "", false, err
	}
	if !idPattern.MatchString(e.ID) {
		return "", false, schema.EvidenceDamaged.Reason("the folder %q is not named by a run's id", e.ID).Try("see `thesis runs verify`")
	}
	lines, err := o.readPins()
	if err != nil {
		return "", false, err
	}
	pin := pinLine{id: e.ID, note: strings.Join(strings.Fields(note), " "), text: e.ID}
	if pin.note != "" {
		pin.text += "  # " + pin.note
	}
	switch i := slices.IndexFunc(lines, func(l pinLine) bool { return l.id == e.ID }); {
	case i < 0:
		lines = append(lines, pin)
	case pin.note == "" || pin.note == lines[i].note:
		return e.ID, false, nil
	default:
		lines[i] = pin
	}
	return e.ID, true, o.writePins(lines)
}

// Unpin undoes Pin. It also takes the id of a run that is only on another machine.
func (o *Owner) Unpin(name string) (id string, changed bool, err error) {
	lines, err := o.readPins()
	if err != nil {
		return "", false, err
	}
	id = name
	pinned := func(l pinLine) bool { return l.id != "" && l.id == id }
	if !slices.ContainsFunc(lines, pinned) {
		e, err := o.Resolve(name)
		if id = e.ID; err != nil || !slices.ContainsFunc(lines, pinned) {
			return id, false, err
		}
	}
	return id, true, o.writePins(slices.DeleteFunc(lines, pinned))
}

func (o *Owner) writePins(lines []pinLine) error {
	var text []byte
	for _, line := range lines {
		text = append(append(text, line.text...), '\n')
	}
	// The runs may be on another disk, so the new file is made beside the old.
	path := filepath.Join(o.project, PinsFile)
	return failed("writing the pins", replaceFile(path, text, filepath.Dir(path)))
}
