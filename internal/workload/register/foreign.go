package register

import (
	"cmp"
	"encoding/json"

	"github.com/tidwall/gjson"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/workload"
)

func foreign(options json.RawMessage) workload.Foreign {
	return workload.Foreign{Keyed: true,
		Vacuity: workload.Unseen(cmp.Or(gjson.GetBytes(options, "initial").Raw, history.Null))}
}
