package sample

// What a gauge logs of its own machine. For these, At is the true time even if
// the gauge's clock is not, Sent is when the attempt began, and Peer is its error.
const (
	// Wall and Monotonic: that clock is N ahead of the true one.
	Wall      = "wall"
	Monotonic = "monotonic"
	// Synced: a record was appended to a file in the volume, and synced, leaving N bytes.
	Synced = "/data/synced"
	// These are appended to and never synced: in the volume, outside any, and in one that the image declares.
	Unsynced = "/data/unsynced"
	Layer    = "/tmp/layer"
	Declared = "/var/tmp/declared"
	// Found, followed by one of those paths: at its start the gauge found N bytes there, or -1 for no file.
	Found = "found "
	// Flipped: at its start the gauge found N wrong bytes in Synced.
	Flipped = "flipped"
	// Descriptors and Memory: the gauge asked for Wanted descriptors, or pieces of memory, and got N.
	Descriptors = "descriptors"
	Memory      = "memory"
)

// The sizes of a record and of a piece of memory, and how many of each thing a gauge asks for.
const (
	Record = 1024
	Piece  = 16 << 20
	Wanted = 64
)
