package lock

import (
	"encoding/json"
	"errors"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

// control's second grant comes within any lease.
const control = `{:time 1 :process 0 :type :invoke :f :acquire}
{:time 1 :process 0 :type :ok :f :acquire}
{:time 1 :process 1 :type :invoke :f :acquire}
{:time 1 :process 1 :type :ok :f :acquire}
`

func foreign(json.RawMessage) workload.Foreign {
	return workload.Foreign{Keyed: true, Vacuity: uncontended, Control: control}
}

// uncontended is the vacuity of a history that a lock which lets everyone in, with any token, would have given too.
func uncontended(groups [][]*history.Op) error {
	for _, ops := range groups {
		// holders have been granted the lock, or will be, and have not yet invoked its release.
		holders := map[int64]bool{}
		// answered is the latest completion of an acquire that was refused.
		answered, tokens := int64(-1), 0
		for _, op := range ops {
			if op.F == Release.F {
				if op.Type != oracle.Fail {
					delete(holders, op.Process)
				}
				continue
			}
			if isGrant(op.Op) && tokenOf(op.Value) != nil {
				tokens++
			}
			others := len(holders) > 1 || len(holders) == 1 && !holders[op.Process]
			switch {
			case op.Type != oracle.Info && others, op.Type == oracle.Ok && op.Return < answered, tokens > 1:
				return nil
			case op.Type == oracle.Ok:
				holders[op.Process] = true
			case op.Type == oracle.Fail:
				answered = max(answered, op.Return)
			}
		}
	}
	return errors.New("no lock was asked for while another process held it")
}
