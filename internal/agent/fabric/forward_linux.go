package fabric

import "github.com/thesis/thesis/internal/agent/fabric/veth"

// New is NewSwitch(veth.Connect).
//
// FORWARD: delete this file once no one calls it.
func New() (*Switch, error) { return NewSwitch(veth.Connect) }
