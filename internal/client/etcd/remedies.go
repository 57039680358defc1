package etcd

import "github.com/thesis/thesis/internal/client"

// Users and their roles can change while etcd runs, and so can whether it asks for them.
var remedies = []client.Remedy{
	client.Permanent.Remedy(client.OwnError+`(timeout: )?(rpc error: code = Unavailable desc = )?connection error: `+
		`desc = "transport: Error while dialing: tls: first record does not look like a TLS`, client.NoTLSHint),
	client.MayClear.Remedy(client.RoleQueryFailed+`.*permission denied`,
		"give client.user the role root: some versions of etcd answer Status, the role query, to no other user"),
	client.MayClear.Remedy(`etcdserver: permission denied`,
		"grant client.user a role that may read and write every key"),
	client.MayClear.Remedy(`authentication is not enabled`,
		"remove client.user and client.password, or run `etcdctl auth enable` in a job"),
	client.MayClear.Remedy(`user name is empty|authentication failed`,
		"set client.user and client.password to a login that etcd has"),
	client.MayClear.Remedy(`code = Unimplemented|server preface: http2`,
		"set client.port to the port in --listen-client-urls"),
	client.MayClear.Remedy(`etcdserver: no leader`,
		"check that --initial-cluster gives each member's name and peer port: they have elected no leader"),
	client.MayClear.Remedy(`not supported for learner`, "remove the learner from nodes, or promote it in a job"),
}

func (*options) Remedies() []client.Remedy { return remedies }
