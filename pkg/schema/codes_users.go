package schema

import "github.com/thesis/thesis/pkg/oracle"

// EventCallRefused: after the boot, this host refused Service a system call that Docker would allow, and Service lived
// on. If anything failed in the world, that is HostLacksPrivilege, with Message and Hint.
const EventCallRefused oracle.EventType = "call-refused"

// HostLacksPrivilege is for a failure that a host with more to give would not have seen.
var HostLacksPrivilege = define("host.lacks_privilege", Inconclusive,
	"A service or a command failed for want of root, a second user, a capability or a limit that this host cannot give.",
	"run thesis doctor, or use --backend docker")
