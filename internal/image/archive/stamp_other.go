//go:build !linux

package archive

import (
	"io/fs"
	"time"
)

func identity(fs.FileInfo) (inode uint64, changed time.Time, ok bool) { return 0, time.Time{}, false }
