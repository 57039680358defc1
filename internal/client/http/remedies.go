package http

import "github.com/thesis/thesis/internal/client"

// An application may answer with any status while it starts. A 5xx has no remedy here, since its cause is in a log.
var remedies = []client.Remedy{
	// As Go, nginx and Apache word it.
	client.Permanent.Remedy(`(?s)^(client\.setup\[\d+\]: \S+ )?HTTP 400 .*(HTTP request to an HTTPS server|`+
		`plain HTTP request was sent to HTTPS port|speaking plain HTTP to an SSL-enabled server port)`,
		"add client.tls, or set client.port to a port that has no TLS"),
	client.MayClear.Remedy(`HTTP 40[137]\b`, "send the credentials that the service asks for in client.headers"),
	client.MayClear.Remedy(`HTTP 404\b`,
		"correct the request's path, or create what it names in client.setup or a job"),
	client.MayClear.Remedy(`HTTP 405\b`, "correct the request's method"),
	client.MayClear.Remedy(`HTTP 4(00|06|11|15|22)\b`,
		"correct the request's body, or its Content-Type in client.headers"),
	client.MayClear.Remedy(`HTTP 30[1-3]\b`,
		"use the path that the service redirects to or, if it names the leader, add the status to client.redirect"),
	client.MayClear.Remedy(`malformed HTTP`,
		"set client.port to a port that speaks HTTP/1.1; one with TLS needs client.tls"),
	client.MayClear.Remedy(`is not one that absent names`,
		"correct the read's value, the path to it in the answer, or name this answer in its absent"),
	client.MayClear.Remedy(`no node says that it is the leader.*HTTP 2`,
		"make client.role.leader match the leader's answer"),
}

func (*options) Remedies() []client.Remedy { return remedies }
