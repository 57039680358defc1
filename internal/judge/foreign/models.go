package foreign

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/thesis/thesis/internal/oracle/consistency"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/workload"
	workloads "github.com/thesis/thesis/internal/workload/all"
	"github.com/thesis/thesis/internal/workload/listappend"
	"github.com/thesis/thesis/internal/workload/register"
	"github.com/thesis/thesis/internal/workload/set"
	"github.com/thesis/thesis/pkg/oracle"
)

// model is what the runner knows of one model.
type model struct {
	// keyed says that each key is judged by itself.
	keyed bool
	// timeless, if set, reports whether the verdict on a history owes nothing to real time.
	timeless func([]*history.Op) bool
	// vacuity, if set, returns why the keys show no write to have taken effect, or nil if one does.
	vacuity func(groups [][]*history.Op) error
	// translate, if set, rewrites operations as a workload would have recorded them. It may leave
	// out what has no bearing on the witness.
	translate func(ops, witness []*history.Op) []oracle.Op
	confirm   func(witness, all []oracle.Op) error
	// certify replays the certificate of an "ok". A model that has none should have a control.
	certify func(ops []oracle.Op, certificate []int64) error
	control string
	// within is the option, of a model that has it, and writes tells the operations that it counts from.
	within time.Duration
	writes func(*history.Op) bool
}

// The controls have times, which the option within needs. The set's read comes later than any that it may be.
const (
	setControl = `{:time 1 :process 0 :type :invoke :f :add :value 1}
{:time 2 :process 0 :type :ok :f :add :value 1}
{:time 9000000000000001 :process 0 :type :invoke :f :read :value nil}
{:time 9000000000000002 :process 0 :type :ok :f :read :value []}
`
	listControl = `{:time 1 :process 0 :type :invoke :f :txn :value [[:append 1 1] [:r 1 nil]]}
{:time 2 :process 0 :type :ok :f :txn :value [[:append 1 1] [:r 1 []]]}
`
)

func modelOf(name string, options json.RawMessage) (model, error) {
	var given struct {
		Initial     json.RawMessage
		Consistency consistency.Level
	}
	if err := json.Unmarshal(options, &given); err != nil {
		return model{}, err
	}
	switch name {
	case register.Type.Oracle:
		first, err := history.Canonical([]byte(cmp.Or(string(given.Initial), history.Null)))
		c := register.Type.Checks(fmt.Appendf(nil, `{"initial":%s}`, first))
		return model{keyed: true, vacuity: unseen(string(first)), confirm: c.Confirm, certify: c.Certify}, err
	case "kv-append":
		return model{keyed: true, vacuity: unseen(`""`, history.Null), confirm: confirmText, certify: replayText}, nil
	case "mutex":
		c := register.Type.Checks(nil)
		return model{keyed: true, vacuity: untried, translate: asRegister, confirm: c.Confirm, certify: c.Certify}, nil
	case set.Type.Oracle:
		return model{
			keyed: true, vacuity: emptySets, translate: asSet, confirm: set.Type.Checks(options).Confirm,
			control: setControl, within: workload.WithinOf(options), writes: adds,
		}, nil
	case listappend.Type.Oracle:
		timeless := func(ops []*history.Op) bool {
			return given.Consistency != 0 && given.Consistency != consistency.StrictSerializable &&
				workload.WithinOf(options) == 0 && !slices.ContainsFunc(ops, isFinal)
		}
		return model{
			timeless: timeless, vacuity: emptyLists, translate: asLists,
			confirm: listappend.Type.Checks(options).Confirm,
			control: listControl, within: workload.WithinOf(options), writes: appends,
		}, nil
	}
	// Any other workload's histories are taken as its own clients record them.
	kind, known := workloads.JudgedBy(name)
	if !known {
		return model{}, fmt.Errorf("the runner has no checks of the oracle %s", name)
	}
	c := kind.Checks(options)
	return model{keyed: kind.Access == nil, confirm: c.Confirm, certify: c.Certify}, nil
}

func isFinal(op *history.Op) bool { return op.Final }
