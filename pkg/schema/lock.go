package schema

// Lock is .prothesis/lock: the test and its judges, as someone approved them.
type Lock struct {
	Schema string `json:"schema"`
	// Reason is why it was last written.
	Reason string `json:"reason"`
	// Config is the meaning of thesis.yaml, without what is at its default.
	Config map[string]any `json:"config"`
	// Programs holds each oracle binary from outside the project, by name and then by platform.
	Programs map[string]map[string]Program `json:"programs"`
	// Files holds the project files that the test names, by their paths with slashes.
	Files map[string]Digest `json:"files,omitempty"`
	// Regressions holds the regression worlds, by file name. Adding one is no drift.
	Regressions map[string]Digest `json:"regressions,omitempty"`
}
