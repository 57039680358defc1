package log

import (
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// record is a value, as canonical JSON, at an offset.
type record struct {
	offset int64
	value  string
}

// pageOf reads a list of [offset, value].
func pageOf(list []byte) (page []record) {
	for pair := range history.Elements(list) {
		written, value, _ := history.Pair(pair)
		if offset, ok := history.Offset(written); ok {
			page = append(page, record{offset, string(value)})
		}
	}
	return page
}

// toldBy lists the records that an operation says exist.
func toldBy(op oracle.Op) []record {
	switch offset, told := history.Offset(op.Value); {
	case op.Type != oracle.Ok:
	case op.F == Poll.F:
		return pageOf(op.Value)
	case op.F == Send.F && told:
		return []record{{offset, string(op.Asked)}}
	}
	return nil
}

// sentBy returns the value of a send.
func sentBy(op oracle.Op) string {
	if op.Type == oracle.Ok {
		return string(op.Asked)
	}
	return string(op.Value)
}
