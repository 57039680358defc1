package embedded

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// whyUnrunnable explains the kernel's refusal to run a program that exists.
func whyUnrunnable(path string, err error) error {
	why := ""
	switch needed := interpreterOf(path); {
	case errors.Is(err, unix.ENOENT) && strings.HasSuffix(needed, "\r"):
		why = ": its first line ends in a carriage return, as files from Windows do"
	case errors.Is(err, unix.ENOENT) && needed != "":
		why = fmt.Sprintf(": it needs %q in order to run, which is missing or cannot run", needed)
	case errors.Is(err, unix.ENOEXEC):
		why = ": it is neither a program for this machine's processor, nor a script that starts with #!"
	}
	return fmt.Errorf("running %s: %w%s", path, err, why)
}

// interpreterOf returns a script's interpreter or a binary's loader, as the file names it, or "".
func interpreterOf(path string) string {
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	// The kernel reads no more of a script than this.
	start, _ := io.ReadAll(io.LimitReader(f, 256))
	if line, isScript := bytes.CutPrefix(start, []byte("#!")); isScript {
		name := strings.TrimLeft(string(line), " \t") + "\n"
		return name[:strings.IndexAny(name, " \t\n")]
	}
	binary, err := elf.NewFile(f)
	if err != nil {
		return ""
	}
	for _, segment := range binary.Progs {
		if segment.Type == elf.PT_INTERP {
			loader, _ := io.ReadAll(io.LimitReader(segment.Open(), 4096))
			return strings.TrimRight(string(loader), "\x00")
		}
	}
	return ""
}
