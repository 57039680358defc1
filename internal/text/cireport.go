package text

import "regexp"

var reportOpening = regexp.MustCompile(`^(<\?xml .*\n<testsuites name="thesis|## \S+ [A-Z_]+: .thesis)`)

// IsCIReport tells a file of --junit or --summary from any other, by its first 512 bytes.
func IsCIReport(head []byte) bool { return reportOpening.Match(head) }
