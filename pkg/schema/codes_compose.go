package schema

// LogMissing keeps a log that nobody found from counting as a clean one.
var LogMissing = define("log.missing", Inconclusive,
	"A service was to log to files, and no file matched.", "correct x-thesis.logs: its paths are those inside the service")
