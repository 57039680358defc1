package embedded

import (
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/moby/sys/userns"
)

// restriction names a setting of this host that keeps the caller from making a world's namespaces, and its cure.
func restriction() (why, cure string) {
	self, _ := os.Executable()
	return restrictionIn(os.DirFS("/proc/sys"), os.Geteuid() == 0 && !userns.RunningInUserNS(), self)
}

func restrictionIn(settings fs.FS, isRoot bool, self string) (why, cure string) {
	is := func(name, value string) bool {
		text, _ := fs.ReadFile(settings, strings.ReplaceAll(name, ".", "/"))
		return strings.TrimSpace(string(text)) == value
	}
	for _, kind := range []string{"user", "mnt", "pid", "net", "ipc", "uts"} {
		if name := "user.max_" + kind + "_namespaces"; is(name, "0") {
			return "this host allows no " + kind + " namespace (" + name + " is 0)", setting(name + "=16384")
		}
	}
	const clone, appArmor = "kernel.unprivileged_userns_clone", "kernel.apparmor_restrict_unprivileged_userns"
	switch {
	case isRoot:
		return "", ""
	case is(clone, "0"):
		return "this host allows user namespaces only to root (" + clone + " is 0)", setting(clone + "=1")
	case is(appArmor, "1"):
		return "AppArmor restricts user namespaces on this host (" + appArmor + " is 1)",
			appArmorCure(self) + setting(appArmor+"=0")
	}
	return "", ""
}

func setting(assignment string) string {
	return fmt.Sprintf("run `sudo sysctl -w %s`, and put that setting in /etc/sysctl.d/99-thesis.conf to keep it",
		assignment)
}

// appArmorCure exempts one program. It is empty for a path that a shell or AppArmor could take for more than a path.
func appArmorCure(program string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._+-"
	if !strings.HasPrefix(program, "/") || strings.Trim(program, plain) != "" {
		return ""
	}
	name := strings.ReplaceAll(program[1:], "/", ".")
	return fmt.Sprintf("for thesis alone, run `echo 'abi <abi/4.0>, profile %[1]s %[2]s flags=(unconfined) { userns, }' "+
		"| sudo tee /etc/apparmor.d/%[1]s && sudo apparmor_parser -r /etc/apparmor.d/%[1]s`; or for every program, ",
		name, program)
}
