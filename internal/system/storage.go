package system

import (
	"os"

	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/schema"
)

// StorageSize is how many bytes a world's services may store, unless the user asks for another size.
const StorageSize = 2 << 30

// StorageVariable asks for another size. It suits the host rather than the test, so no lock or digest covers it.
const StorageVariable = "THESIS_STORAGE"

// AskedStorage returns the size that StorageVariable gives, or 0 if it is not set.
func AskedStorage() (int64, error) {
	written := os.Getenv(StorageVariable)
	if written == "" {
		return 0, nil
	}
	size, ok := text.ParseSize(written, text.Decimal, 1<<20, 1<<50)
	if !ok {
		return 0, schema.ConfigInvalid.Reason("%s=%q is not a size of 1MiB or more", StorageVariable, written).
			Try("write it as in %s=8GiB", StorageVariable)
	}
	return size, nil
}
