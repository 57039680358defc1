package log

import (
	"fmt"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

func atNode(node string) string {
	if node == "" {
		return ""
	}
	return fmt.Sprintf(" at %.40s", node)
}

// held is the finding that nothing is wrong. It is given a clause on the acknowledged sends.
func (c *checker) held(kept string) *oracle.Finding {
	f := &oracle.Finding{Status: oracle.OK, Message: fmt.Sprintf(
		"Sends and polls agreed on %s, and no poll skipped one; %s.", history.Counted(c.records, "record"), kept)}
	if c.Duplicates != allow {
		f.Message += " None was stored twice."
	}
	tolerate(f, "duplicates", c.duplicates, "record",
		"%s repeated a value, such as %s; `duplicates: forbid` makes that a FAIL.")
	tolerate(f, "stale-reads", c.lagging, "poll",
		"%s found nothing where a record had been acknowledged, such as %s; a log's readers may lag.")
	f.Tolerated = append(f.Tolerated, c.promise.Notes()...)
	return f
}

func tolerate(f *oracle.Finding, kind string, s sightings, noun, format string) {
	if s.count > 0 {
		text := fmt.Sprintf(format, history.Counted(s.count, noun), s.example)
		f.Tolerated = append(f.Tolerated, oracle.Note{Kind: kind, Count: s.count, Text: text})
	}
}

// passed is held, where some polls showed every acknowledged send.
func (c *checker) passed(shownBy string) *oracle.Finding {
	return c.held(fmt.Sprintf("%s each acknowledged send, of %d", shownBy, c.acknowledged))
}

const seeTheText = "Maelstrom 0.2.3 leaves the results of its final polls out of history.edn; history.txt has them."

func (t *kafkaTest) passedKafka(unseen, unread sightings) *oracle.Finding {
	f := t.passed("some poll showed")
	if unseen.count > 0 {
		f = t.held(fmt.Sprintf("the recorded polls showed %d of the %d acknowledged sends",
			t.acknowledged-unseen.count, t.acknowledged))
	}
	if t.unrecorded > 0 {
		text := history.Counted(t.unrecorded,
			"successful poll") + " could not be judged, having no result in this file."
		if unseen.count > 0 {
			text += fmt.Sprintf(" They alone can have shown %s, such as the %s, and stopped as they do once they "+
				"have caught up.", history.Counted(unseen.count, "acknowledged send"), unseen.example)
		}
		f.Tolerated = append(f.Tolerated,
			oracle.Note{Kind: "unrecorded-polls", Count: t.unrecorded, Text: text + " " + seeTheText})
	}
	tolerate(f, "not-read-again", unread, "key", "%s had a record that the last polls did not show again, "+
		"such as %s, so it may since have been lost; a Kafka test asks only that some poll shows each.")
	tolerate(f, "moved-consumers", t.jumps, "poll", "%s did not go on from the client's last, such as %s; "+
		"a rebalance may move a consumer, and so may a poll that failed.")
	if t.transactions > 0 {
		text := "The isolation of " + history.Counted(t.transactions, "transaction") +
			" was not judged: no cycle was looked for, nor a poll of a transaction's own send."
		f.Tolerated = append(f.Tolerated, oracle.Note{Kind: "unjudged-isolation", Count: t.transactions, Text: text})
	}
	return f
}

func (k *key) lag(p *page, r *record) string {
	return fmt.Sprintf("#%d, which lacks offset %d%s", p.op.Invoke, r.offset, k.of("of"))
}

func (k *key) jump(p *page) string {
	return fmt.Sprintf("#%d, at offset %d%s after offset %d", p.op.Invoke, p.first, k.of("of"), p.from-1)
}

func unknown(format string, args ...any) *oracle.Finding {
	return &oracle.Finding{Status: oracle.Unknown, Message: fmt.Sprintf(format, args...)}
}

// unread tells of a record that had to stay, and that was not looked for to the end.
func (k *key) unread(r *record, why string) *oracle.Finding {
	return unknown("%s %s at offset %d%s (#%d), so whether it was kept is not known.",
		why, k.text(r), r.offset, k.of("of"), r.proof().Invoke)
}

func (k *key) brokenOff(read *finalRead) *oracle.Finding {
	return unknown("The final read%s%s broke off after #%d, before an empty page, so the end of that log was not seen.",
		k.of("of"), atNode(read.node), read.pages[len(read.pages)-1].op.Invoke)
}

func (t *kafkaTest) unpolled(unseen sightings) *oracle.Finding {
	why := "No final poll got to the end of its key."
	if t.unrecorded > 0 {
		why = "The file has no result for " + history.Counted(t.unrecorded, "successful poll") + ". " + seeTheText
	}
	return unknown(
		"The polls show only %d of the %d acknowledged sends, so it is not known whether the %s was kept. %s",
		t.acknowledged-unseen.count, t.acknowledged, unseen.example, why)
}
