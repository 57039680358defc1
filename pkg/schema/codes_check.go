package schema

// The reasons of thesis check.
var (
	HistoryVacuous = define("history.vacuous", Inconclusive,
		"The history shows no write taking effect, so a system that stored nothing could have made it.",
		"record a history in which writes succeed and are then read")
	HistoryUnordered = define("history.unordered", Inconclusive,
		"The verdict depends on what happened first, and the order of the history's lines does not say.",
		"sort the records, invokes and completions apart, by their time; or drop the times if they are wrong")
)
