package backend

// Hooks let faults reach under the services. The zero value changes nothing.
type Hooks struct {
	// MountDisk, if set, mounts a file system of that size on an empty folder. The backend then
	// keeps on it all that services write, but for what Compose keeps in memory.
	MountDisk func(dir string, size int64) error
	// BeforeProgram has a function for some services. At each start it is given
	// the process that, once the function returns, executes the service's program.
	BeforeProgram map[string]func(pid int) error
}
