package clock

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
)

// What the stub is called as.
const (
	asClockGettime = iota
	asGettimeofday
	asTime
)

var entries = []string{
	asClockGettime: "__vdso_clock_gettime", asGettimeofday: "__vdso_gettimeofday", asTime: "__vdso_time",
}

// Numbers that stand out: endMark ends a template, tableMark is replaced by the
// table's address, and reportMark tells the stub's getpid from any other.
const (
	endMark    = 0x0b0f0b0f
	tableMark  = 0x7461626c65616464
	reportMark = 0x74686573
)

// table is what the stub reads.
type table struct {
	// Version is odd while Lines is changing. A reader that sees it odd or moving reads again.
	Version uint8
	_       [3]byte
	// Report has a bit for each clock whose readings the tracer wants to see.
	Report uint32
	Lines  [clockIDs]line
}

func encode(value any) []byte {
	data, err := binary.Append(nil, binary.LittleEndian, value)
	if err != nil {
		panic(err)
	}
	return data
}

func templates() (stub, prelude *byte)

func template(start *byte) []byte {
	for n := 0; ; n++ {
		if code, ok := bytes.CutSuffix(unsafe.Slice(start, n), encode(uint32(endMark))); ok {
			return code
		}
	}
}

// patch is the change to the vDSO, which is the same in every 64-bit process.
// Its places are offsets in the vDSO.
type patch struct {
	header []byte
	// code lies at codeAt, past all that a loader maps, and holds the prelude at preludeAt.
	code                       []byte
	codeAt, preludeAt, tableAt int64
	// jumps replace the start of each time function.
	jumps map[int64][]byte
}

func newPatch() (*patch, error) {
	// In the /proc of another pid namespace, each of our pids would name a stranger.
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		return nil, errors.New("/proc belongs to another pid namespace")
	}
	own, err := openProcess(os.Getpid())
	if err != nil {
		return nil, err
	}
	defer own.close()
	image := make([]byte, own.size)
	if _, err := own.memory.ReadAt(image, own.vdso); err != nil {
		return nil, err
	}
	file, err := elf.NewFile(bytes.NewReader(image))
	if err != nil {
		return nil, fmt.Errorf("reading the vDSO: %w", err)
	}
	symbols, err := file.DynamicSymbols()
	if err != nil {
		return nil, fmt.Errorf("reading the vDSO: %w", err)
	}
	load := file.Progs[slices.IndexFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_LOAD })]
	p := &patch{header: image[:binary.Size(elf.Header64{})], jumps: map[int64][]byte{}}
	p.tableAt = own.size - int64(binary.Size(table{}))
	p.codeAt = int64(load.Off+load.Filesz+15) &^ 15
	stub, prelude := templates()
	p.code = slices.Concat(template(stub), template(prelude))
	p.preludeAt = p.codeAt + int64(len(template(stub)))
	for as, name := range entries {
		i := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == name })
		if i < 0 {
			return nil, fmt.Errorf("the vDSO has no %s", name)
		}
		entry, here := int64(symbols[i].Value-load.Vaddr), p.codeAt+int64(len(p.code))
		p.jumps[entry] = jump(entry, here)
		const movToAL = 0xb0
		p.code = slices.Concat(p.code, []byte{movToAL, byte(as)}, jump(here+2, p.codeAt))
	}
	if p.codeAt+int64(len(p.code)) > p.tableAt {
		return nil, errors.New("this kernel's vDSO has no room for a patch")
	}
	// Some kernels forbid this write, which changes nothing.
	return p, own.write(own.vdso+p.tableAt, image[p.tableAt:])
}

func jump(from, to int64) []byte {
	const jmp, length = 0xe9, 5
	return append([]byte{jmp}, encode(int32(to-from-length))...)
}

// apply patches a process that has yet to run its program's first instruction,
// so that no thread can be inside the bytes that change.
func (p *patch) apply(to *process) error {
	header := make([]byte, len(p.header))
	if _, err := to.memory.ReadAt(header, to.vdso); err != nil {
		return err
	} else if !bytes.Equal(header, p.header) {
		return errors.New("it is not a 64-bit program")
	}
	err := to.write(to.vdso+p.codeAt, bytes.Replace(p.code, encode(int64(tableMark)), encode(to.vdso+p.tableAt), 1))
	for at, code := range p.jumps {
		err = errors.Join(err, to.write(to.vdso+at, code))
	}
	return err
}

// process is the memory of one program.
type process struct {
	memory     *os.File
	vdso, size int64
}

func openProcess(pid int) (*process, error) {
	maps, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
	if err != nil {
		return nil, err
	}
	before, _, found := bytes.Cut(maps, []byte(" [vdso]\n"))
	if !found {
		return nil, errors.New("it has no vDSO")
	}
	var start, end int64
	if _, err := fmt.Sscanf(string(before[bytes.LastIndexByte(before, '\n')+1:]), "%x-%x", &start, &end); err != nil {
		return nil, err
	}
	memory, err := os.OpenFile(fmt.Sprintf("/proc/%d/mem", pid), os.O_RDWR, 0)
	return &process{memory, start, end - start}, err
}

// write does nothing, and does not fail, once the program has ended.
func (p *process) write(at int64, data []byte) error {
	if _, err := unix.Pwrite(int(p.memory.Fd()), data, at); err != nil {
		return fmt.Errorf("writing to %s: %w", p.memory.Name(), err)
	}
	return nil
}

func (p *process) close() { _ = p.memory.Close() }
