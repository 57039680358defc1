package uniqueids

import (
	"encoding/json"
	"errors"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/workload"
)

const control = `{:process 0 :type :invoke :f :generate}
{:process 0 :type :ok :f :generate :value 1}
{:process 0 :type :invoke :f :generate}
{:process 0 :type :ok :f :generate :value 1}
`

func foreign(json.RawMessage) workload.Foreign {
	return workload.Foreign{
		Keyed: true, Timeless: func([]*history.Op) bool { return true }, Vacuity: nothingToCompare, Control: control,
	}
}

func nothingToCompare(groups [][]*history.Op) error {
	for _, ops := range groups {
		if history.CountOk(ops) > 1 {
			return nil
		}
	}
	return errors.New("no two ids could be compared")
}
