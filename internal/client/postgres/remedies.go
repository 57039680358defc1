package postgres

import "github.com/thesis/thesis/internal/client"

// loginError matches an error with which the server ends a login.
const loginError = client.OwnError + `failed to connect to [^\n]*?: server error: FATAL: `

// Roles, databases, tables, functions and pg_hba.conf can all change while PostgreSQL runs. Its grammar and
// its list of parameters cannot.
var remedies = []client.Remedy{
	// A request is sent only once the setup has succeeded, so some other node is the primary.
	client.Permanent.Remedy(`^ERROR: cannot use serializable mode in a hot standby`,
		"set client.isolation to repeatable-read, or set client.route to leader, which leaves the standby alone"),
	client.MayClear.Remedy(`cannot use serializable mode in a hot standby`,
		"remove default_transaction_isolation from the standby's settings; client.isolation sets the level"),
	client.Permanent.Remedy(`^client\.setup\[\d+\]: ERROR: (syntax error at|unterminated) .*\(SQLSTATE 42601\)$`,
		"correct that statement of client.setup"),
	// These parameters name things in the catalog.
	client.MayClear.Remedy(`parameter "(role|session_authorization|\w+_tablespaces?|default_table_access_method|`+
		`default_text_search_config|\w+\.[\w.]+)"`, settingsHint),
	client.Permanent.Remedy(loginError+`(unrecognized configuration parameter|invalid value for parameter|`+
		`parameter "\w+" (requires a|cannot be changed)|.* is outside the valid range for parameter)`, settingsHint),
	client.MayClear.Remedy(`unsupported startup parameter|permission denied to set parameter`, settingsHint),
	client.MayClear.Remedy(`no pg_hba.conf entry|pg_hba.conf rejects`,
		"let the clients in, with a line such as `host all all 198.18.0.0/16 trust` in pg_hba.conf; "+
			"a hostssl line needs client.tls"),
	client.MayClear.Remedy(`SQLSTATE 28(P01|000)`,
		"set client.user and client.password to a login that the server has"),
	client.MayClear.Remedy(`SQLSTATE 3D000`, "set client.database to a database that exists, or create it in a job"),
	client.MayClear.Remedy(`SQLSTATE 42501`,
		"grant client.user that right; to create its table it needs CREATE on the schema"),
	client.MayClear.Remedy(`SQLSTATE 53300`, "raise the server's max_connections, or lower workload.clients"),
	client.OfFollower.Remedy(`SQLSTATE 25006`,
		"add the primary to nodes; if it is there, set client.route to leader, since a standby cannot serve this"),
	client.MayClear.Remedy(`client\.setup\[\d+\]: ERROR`,
		"correct that statement of client.setup, or create what it needs in a job; it must bear repeating"),
	client.MayClear.Remedy(`SQLSTATE 42P01`,
		"make this node a replica of the one that took the setup, or remove it from nodes"),
}

const settingsHint = "correct or remove that parameter in client.settings"

func (*options) Remedies() []client.Remedy { return remedies }
