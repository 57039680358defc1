package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"time"
)

const (
	aliveName  = "alive"
	aliveEvery = 100 * time.Millisecond
)

// stampAlive keeps the time in a file, for the next start to report. It is
// worth neither a sync nor a stop.
func stampAlive(dir string) {
	path := filepath.Join(dir, aliveName)
	for now := range time.Tick(aliveEvery) {
		// With one name for all drafts, a draft that a power loss tore would keep the last one's rename too.
		draft := fmt.Sprint(path, ".", now.UnixNano())
		if os.WriteFile(draft, now.AppendFormat(nil, time.RFC3339Nano), 0o600) == nil {
			_ = os.Remove(path) // ext4 would write out the data of a file that replaces another
			_ = os.Rename(draft, path)
		}
		_ = os.Remove(draft)
	}
}

// reportDowntime logs how long ago the node last ran. A power loss can keep the
// file's rename and lose its data, and then that is not known.
func reportDowntime(dir string, b bug) error {
	file, err := os.Open(filepath.Join(dir, aliveName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	text, err := io.ReadAll(file)
	// Opening the log syncs the folder, and so this file's name.
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	last, err := time.Parse(time.RFC3339Nano, string(text))
	if err == nil {
		log.Printf("was down for %d ms", time.Since(last).Milliseconds())
	} else if b == unsyncedRename && len(text) == 0 {
		return fmt.Errorf("read %s: %w", file.Name(), err)
	}
	return nil
}
