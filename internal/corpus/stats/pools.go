package stats

import (
	"slices"

	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/pkg/schema"
)

// Counts are the outcomes of a corpus's runs, pooled.
type Counts struct {
	Trials    int         `json:"trials"`
	NotTrials int         `json:"not_trials"`
	Pools     []RatedPool `json:"pools"`
	// Torn counts the lines of the journal that cannot be read.
	Torn int `json:"torn_rows"`
}

// RatedPool adds rates, in parts per million, to a pool's counts.
type RatedPool struct {
	corpus.Pool
	Low  int64 `json:"failure_rate_low_ppm"`
	High int64 `json:"failure_rate_high_ppm"`
	// Excludes is set if there were trials and all passed.
	Excludes int64 `json:"excludes_rate_above_ppm,omitempty"`
	Share    int64 `json:"not_trials_ppm"`
}

// Count pools the wanted runs, pruned ones too. It refuses to count none.
func Count(c *corpus.Corpus, wanted func(*schema.Summary) bool) (Counts, error) {
	x, err := c.Index()
	if err != nil {
		return Counts{}, err
	}
	all := Counts{Torn: x.Torn}
	for _, p := range corpus.Pools(slices.DeleteFunc(x.Runs, func(e corpus.Entry) bool { return !wanted(e.Summary) })) {
		r := RatedPool{Pool: *p, Share: int64(p.NotTrials) * 1e6 / int64(p.Trials+p.NotTrials)}
		r.Low, r.High = PPM(Interval(p.Failures, p.Trials, Confidence))
		if p.Trials > 0 && p.Failures == 0 {
			_, r.Excludes = PPM(0, Excluded(p.Trials))
		}
		all.Pools, all.Trials, all.NotTrials = append(all.Pools, r), all.Trials+p.Trials, all.NotTrials+p.NotTrials
	}
	if len(all.Pools) == 0 {
		return all, schema.CorpusEmpty.Reason("there is no run to count")
	}
	return all, nil
}
