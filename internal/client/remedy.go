package client

import (
	"regexp"
	"slices"
)

// Outlook says what may become of an error while a system boots.
type Outlook int

const (
	// MayClear is the outlook of any error that an entrypoint or a job could still put an end to.
	MayClear Outlook = iota
	// OfFollower is what a healthy follower answers, so another node's error says more.
	OfFollower
	// Permanent means that the node will answer so until the project is changed. It ends the boot.
	Permanent
)

// Remedy is what to do about one kind of error.
type Remedy struct {
	errors  *regexp.Regexp
	Outlook Outlook
	// Hint is empty for an error that no remedy knows.
	Hint string
}

// Remedy returns a remedy for the errors whose text matches a pattern. A Permanent one must match from the
// start of the text, so that it is not taken from an error that merely quotes another.
func (o Outlook) Remedy(pattern, hint string) Remedy {
	return Remedy{regexp.MustCompile(pattern), o, hint}
}

// Adviser is Options that know their system's errors.
type Adviser interface {
	// Remedies are in order: the first that matches counts.
	Remedies() []Remedy
}

// RoleQueryFailed comes before the error of the role query of the very node that a request was for.
const RoleQueryFailed = "the role query failed: "

// OwnError matches what may come before the error that a node itself gave.
const OwnError = `^(not sent: |` + RoleQueryFailed + `)*`

var notANode = MayClear.Remedy(`is not one of the nodes`, "add the service at that address to nodes")

// tlsRemedies are for every client that uses TLS. A server can load another certificate while it runs.
var tlsRemedies = []Remedy{
	Permanent.Remedy(OwnError+`tls: first record does not look like a TLS handshake`, NoTLSHint),
	MayClear.Remedy(`first record does not look like a TLS handshake|server refused TLS`, NoTLSHint),
	MayClear.Remedy(`x509: certificate signed by unknown authority`,
		"set client.tls.ca to the certificate that signed the node's"),
	MayClear.Remedy(`x509: certificate (is valid for|is not valid for any names|relies on legacy Common Name)`,
		"set client.tls.server_name to one of the alternative names in the node's certificate"),
	MayClear.Remedy(`x509: certificate has expired or is not yet valid`, "renew the node's certificate"),
	MayClear.Remedy(`tls: (certificate required|bad certificate|unknown certificate)`,
		"set client.tls.cert and client.tls.key to a certificate that the node trusts"),
}

// NoTLSHint is for a port that does not speak TLS to a client that does.
const NoTLSHint = "remove client.tls, or set client.port to the port that has TLS"

// RemedyFor returns the remedy for the text of an error.
func RemedyFor(o Options, message string) Remedy {
	var own, secured []Remedy
	if adviser, ok := o.(Adviser); ok {
		own = adviser.Remedies()
	}
	if tlsOf(o) != nil {
		secured = tlsRemedies
	}
	for _, r := range slices.Concat(own, secured, []Remedy{notANode}) {
		if r.errors.MatchString(message) {
			return r
		}
	}
	return Remedy{}
}
