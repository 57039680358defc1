package health

import "github.com/thesis/thesis/pkg/oracle"

// excuses are the starts and ends, in order, of the parts of a log in which a
// fault may fairly make its service panic.
type excuses []oracle.Event

func excusesOf(service string, events []oracle.Event) (found excuses) {
	for _, e := range events {
		if e.Service == service && (e.Type == oracle.EventExcuse || e.Type == oracle.EventExcuseEnd) {
			found = append(found, e)
		}
	}
	return found
}

func (all excuses) cover(offset int64) bool {
	open := 0
	for _, e := range all {
		switch {
		case e.LogOffset > offset:
		case e.Type == oracle.EventExcuse:
			open++
		default:
			open--
		}
	}
	return open > 0
}
