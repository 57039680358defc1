package corpus

import "golang.org/x/sys/windows"

func freeSpace(dir string) (Size, error) {
	name, err := windows.UTF16PtrFromString(dir)
	if err != nil {
		return 0, err
	}
	var free uint64
	err = windows.GetDiskFreeSpaceEx(name, &free, nil, nil)
	return Size(free), err
}
