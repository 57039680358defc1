package judge

import (
	"encoding/json"
	"fmt"

	clients "github.com/thesis/thesis/internal/client/all"
	workloads "github.com/thesis/thesis/internal/workload/all"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// mootOptions warns of each option of a world's workload that its client gives no chance to fail.
func mootOptions(w schema.World) (notes []schema.Note) {
	kind, _ := workloads.Lookup(w.Workload.Type)
	client, _ := clients.Lookup(w.Client.Type)
	var set map[string]any
	_ = json.Unmarshal(kind.OptionsIn(w), &set)
	for _, o := range kind.Options {
		if value, isSet := set[o.Name]; isSet && value != o.Default && o.MootWhenNative != "" && client.Native {
			text := fmt.Sprintf("with the %s client, %s: %v could never fail: %s",
				client.Name, o.Name, value, o.MootWhenNative)
			notes = append(notes, schema.Note{Warning: true, Note: oracle.Note{Kind: "moot-option", Text: text}})
		}
	}
	return notes
}
