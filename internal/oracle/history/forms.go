package history

import (
	"regexp"
	"sync"
)

// headBytes is how much of a file's start its form is told from.
const headBytes = 16 << 10

const (
	splitInTwo = `write each operation as two records in order of time, ` +
		`an "invoke" and then an "ok", "fail" or "info", each with "process", "type", "f" and "value"`
	checkHistory = "check the history.edn of the same test"
)

// unread lists the forms that are mistaken for a history. The first to match is named.
var unread = []struct{ pattern, form, remedy string }{
	{`\AJEPSEN`, "Jepsen's binary test.jepsen", checkHistory},
	{`\A(PK\x03\x04|BZh\d|.7zXZ\x00|(?s:.{257})ustar)`, "a zip, tar, bzip2 or xz archive",
		"unpack it, and check the history in it"},
	{`\A(.\x00.\x00|\x00.\x00.)`, "UTF-16 with no byte order mark", "save it as UTF-8"},
	{`\A(\x{fffd}|(?s:.{0,64})[\x00-\x08])`, "binary, as Jepsen's test.fressian and Maelstrom's net-journal are",
		checkHistory},
	{`\Aversion https://git-lfs`, "a Git LFS pointer", "fetch the file itself with git lfs pull"},
	{`(?i)\A<(!doctype|html|head|\?xml|svg)`, "a page or a drawing, such as Jepsen's timeline.html", checkHistory},
	{`\A\{\s*"schema":\s*"thesis\.`, "a document that thesis wrote about a run", "check a world's history.jsonl.zst"},
	{`\A\{\s*[":](history|operations|ops|events)"?:?\s*[\[(]`, "a map around a list",
		"save the list of operations by itself"},
	{`\A[^}]*:valid\?\s|\A\{\s*:(perf|stats|timeline|workload)\s+\{`, "a checker's results, such as results.edn",
		checkHistory},
	// This is a history after all, so what is wrong with its first record is left to be said.
	{`\A[^}]*[":]type"?[:\s]+"?:?invoke`, "", ""},
	{`(?s)"Input":.*"LeaseGrant":|"Request":.*"Responses":`,
		"a report of etcd's robustness tests (operations.json or watch.json)",
		"it needs etcd's own model, so validate it there; to check only its gets and puts, " + splitInTwo},
	{`(?is)[":]call(_?time)?["\s].*[":]return(_?time)?["\s]`,
		"a list of porcupine's Operations, with call and return in one record", splitInTwo},
	{`(?is)"kind":\s*(true|false|"call).*"id":`, "a list of porcupine's Events",
		`write each call as an "invoke" and each return as an "ok", with "process", "type", "f" and "value"`},
	{`(?is)\A[^}]*[":](start|begin|invoke)(_?(time|at|ns))?"?[:\s]+["\d].*[":](end|finish|complete|return)`,
		"a list of operations with start and end in one record", splitInTwo},
	{`(?s)[":]src["\s].*[":]dest["\s]|"dest":.*"src":`, "a log of Maelstrom's messages between nodes", checkHistory},
	{`(?i)\A([\w" ]+[,\t])*"?(process|client)\w*"?[,\t]`, "a table such as CSV", splitInTwo},
}

var unreadPatterns = sync.OnceValue(func() (patterns []*regexp.Regexp) {
	for _, u := range unread {
		patterns = append(patterns, regexp.MustCompile(u.pattern))
	}
	return patterns
})

// otherForm names the form of a file in which no operation could be read, or returns "".
func otherForm(head []byte) string {
	for i, u := range unread {
		switch {
		case !unreadPatterns()[i].Match(head):
		case u.form == "":
			return ""
		default:
			return "the file is " + u.form + ", which thesis does not read: " + u.remedy
		}
	}
	return ""
}
