package logread

import (
	"regexp"
	"strings"
)

var (
	// lostWords are how drivers, in any language, tell of a server that is lost, refuses, stops or has yet to start.
	// Where a space is optional, they match the name of a class too.
	lostWords = regexp.MustCompile(`\bE(?:CONN[A-Z]+|PIPE|TIMEDOUT|NOTFOUND|AI_AGAIN|HOSTUNREACH|NETUNREACH)\b|(?i:` +
		strings.Join([]string{
			// What befell a connection.
			`(?:connection|socket|channel|stream|client)(?: (?:to \S+|\d+ to \S+|is|was|has|been|already|attempt))* ?` +
				`(?:closed|terminated|lost|reset|refused|aborted|ended|broken|failed|failure|timed out|not open)`,
			`(?:lost|closed|terminating|broken|no) (?:the |mysql )?(?:connection|pipe)\b|(?:server|side|peer) closed`,
			`socket hang up|unexpected (?:close|eof)|end of stream|gone away|not connected|disconnected|i/o error`,
			// One that could not be made.
			`(?:can't|cannot|could not|couldn't|unable to|failed to) ?(?:connect|reach|obtain \w+ connection)`,
			`no ?route ?to ?host|unreachable ?(?:host|network)|(?:host|network) is unreachable|unknown ?host`,
			`getaddrinfo|transport failure`,
			`no ?brokers ?available|(?:broker|leader|coordinator|node) ?(?:is )?not ?(?:available|ready)`,
			`timed out|(?:connection|heartbeat|i/o|read) timeout|max retries`,
			// A server that stops or starts.
			`(?:system|server|database|broker) is (?:starting|shutting down|in recovery|not yet accepting)`,
			`shutdown ?in ?progress|interrupted ?at ?shutdown|loading the dataset|cluster ?(?:is )?down`,
			`not ?(?:writable ?)?primary`,
			`service ?unavailable|bad ?gateway|gateway ?time-?out|(?:status|code|http)\W{1,3}50[234]\b`,
		}, "|") + `)`)
	// lostClass matches the last part of a class's name.
	lostClass = regexp.MustCompile(`Connect(?:ion)?(?:Error|Exception|Bad|NotEstablished)|Timeout|Shutdown|Socket|` +
		`Network|Communications|ServerSelection|RetriesExceeded|BusyLoading|^EOF|^AbortError|^AlreadyClosed`)
	// dataErrors are about a value, which their message quotes, and which may be any words.
	dataErrors = setOf(`KeyError LookupError ValueError JSONDecodeError ValidationError SyntaxError RangeError TypeError
		IllegalArgumentException NumberFormatException NoSuchElementException NoMethodError NameError ArgumentError`)
)

// TellsOfLoss reports whether some words tell of a server that is lost, refuses, stops or has yet to start.
func TellsOfLoss(words string) bool { return lostWords.MatchString(clip(words, headSize)) }

// IsLoss reports whether an exception tells of such a server, by its class or by the line that names it.
func IsLoss(class, said string) bool {
	return !isDataError(class) && (lostClass.MatchString(lastName(class)) || TellsOfLoss(said))
}

func isDataError(class string) bool { return dataErrors[lastName(class)] }

func lastName(class string) string { return class[strings.LastIndexAny(class, ".:")+1:] }
