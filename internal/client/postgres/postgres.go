// Package postgres is the client for PostgreSQL.
package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/workload"
)

// Type is the client.
var Type = client.Type{
	Name: "postgres",
	Defaults: func() client.Options {
		return &options{
			User: client.Plain("postgres"), Database: "postgres", Isolation: "serializable", Transfer: readThenWrite,
		}
	},
	Product: client.Product{Names: `postgres|patroni|spilo|timescale|citus`, Port: 5432},
	Native:  true,
}

type options struct {
	User      client.Secret `json:"user"`
	Password  client.Secret `json:"password"`
	Database  string        `json:"database"`
	Isolation string        `json:"isolation"`
	// Transfer is how a bank changes a balance: readThenWrite or atomically.
	Transfer string `json:"transfer"`
	// Settings are set for each session.
	Settings map[string]string `json:"settings"`
	// Setup holds statements to run once the table exists.
	Setup []string `json:"setup"`
	client.Secured
}

var isolations = []string{"read-committed", "repeatable-read", "serializable"}

func (o *options) Validate() error {
	// SQL's own spelling is as good.
	if o.Isolation = strings.ToLower(strings.ReplaceAll(o.Isolation, " ", "-")); !slices.Contains(isolations, o.Isolation) {
		return fmt.Errorf("isolation is %q, and must be one of %s", o.Isolation, strings.Join(isolations, ", "))
	}
	if o.Transfer != readThenWrite && o.Transfer != atomically {
		return fmt.Errorf("transfer is %q, and must be %s or %s", o.Transfer, readThenWrite, atomically)
	}
	for name := range o.Settings {
		if strings.HasSuffix(strings.ToLower(name), "transaction_isolation") {
			return fmt.Errorf("each transaction would override the setting %s; use isolation", name)
		}
	}
	return o.TLS.Validate()
}

func (*options) Serves(op workload.Operation) bool { return handlers[op] != nil }

func (*options) Roles() client.Roles { return client.OwnRoles }

func (o *options) Open(e client.Endpoint) (client.Client, error) {
	host, port, err := net.SplitHostPort(e.Address)
	if err != nil {
		return nil, err
	}
	config, err := pgconn.ParseConfig(fmt.Sprintf("host=%s port=%s user=thesis sslmode=disable", host, port))
	if err != nil {
		return nil, err
	}
	config.User, config.Password, config.Database = o.User.In(e.Secrets), o.Password.In(e.Secrets), o.Database
	config.RuntimeParams = o.Settings
	config.LookupFunc = func(_ context.Context, host string) ([]string, error) { return []string{host}, nil }
	config.DialFunc = func(ctx context.Context, _, address string) (net.Conn, error) { return e.Dial(ctx, address) }
	config.TLSConfig, err = o.TLS.Config(e)
	return &node{options: o, table: tables[e.Workload], workloadOptions: e.WorkloadOptions, config: config}, err
}

// node uses pgx's lowest layer, which has no pool and repeats nothing.
type node struct {
	*options
	table           string
	workloadOptions json.RawMessage
	config          *pgconn.Config
	conn            *pgconn.PgConn
}

// query returns the cells of the result, row after row.
func (c *node) query(ctx context.Context, sql string, args ...string) (cells []string, err error) {
	params := make([][]byte, len(args))
	for i, arg := range args {
		params[i] = []byte(arg)
	}
	result := c.conn.ExecParams(ctx, sql, params, nil, nil, nil).Read()
	for _, row := range result.Rows {
		for _, cell := range row {
			cells = append(cells, string(cell))
		}
	}
	return cells, result.Err
}

func (c *node) connect(ctx context.Context) (err error) {
	if c.conn == nil || c.conn.IsClosed() {
		c.conn, err = pgconn.ConnectConfig(ctx, c.config)
	}
	return err
}

func (c *node) Setup(ctx context.Context) error {
	if err := c.connect(ctx); err != nil {
		return err
	}
	if err := c.conn.Exec(ctx, "CREATE TABLE IF NOT EXISTS "+c.table).Close(); err != nil {
		return fmt.Errorf("creating the table: %w", err)
	}
	for i, sql := range c.options.Setup {
		err := c.conn.Exec(ctx, sql).Close()
		if answer, ok := errors.AsType[*pgconn.PgError](err); ok && answer.Where != "" {
			// The fault may be in a function that it calls, and not in the statement.
			return fmt.Errorf("client.setup[%d]: %w, in %s", i, err, answer.Where)
		} else if err != nil {
			return fmt.Errorf("client.setup[%d]: %w", i, err)
		}
	}
	return nil
}

// Do runs every operation in a transaction, so nothing before the COMMIT can take effect.
func (c *node) Do(ctx context.Context, req workload.Request) client.Reply {
	handle := handlers[req.Operation]
	if handle == nil {
		return client.NoHandler(req)
	}
	if err := c.connect(ctx); err != nil {
		return client.Unsent(ctx, err)
	}
	defer c.rollBack(ctx)
	var reply client.Reply
	err := c.conn.Exec(ctx, "BEGIN ISOLATION LEVEL "+strings.ReplaceAll(c.Isolation, "-", " ")).Close()
	if err == nil {
		reply, err = handle(c, ctx, req)
	}
	if isConflict(err) {
		return client.Refused(client.ErrConflict)
	} else if err != nil {
		return client.Unsent(ctx, client.Cause(err))
	}
	switch results, err := c.conn.Exec(ctx, "COMMIT").ReadAll(); {
	case isConflict(err):
		return client.Refused(client.ErrConflict)
	case err != nil:
		return client.Broke(ctx, req, client.Cause(err))
	case len(results) != 1 || results[0].CommandTag.String() != "COMMIT":
		return client.Broke(ctx, req, "COMMIT was not answered with COMMIT")
	}
	return reply
}

// isConflict is true of serialization_failure and deadlock_detected. Others of
// their class, such as statement_completion_unknown, prove nothing.
func isConflict(err error) bool {
	answer, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (answer.Code == "40001" || answer.Code == "40P01")
}

// rollBack makes sure that no later COMMIT can be this transaction's.
func (c *node) rollBack(ctx context.Context) {
	const idle = 'I'
	if !c.conn.IsClosed() && c.conn.TxStatus() != idle && c.conn.Exec(ctx, "ROLLBACK").Close() != nil {
		c.Close()
	}
}

func (c *node) Role(ctx context.Context) (string, error) {
	if err := c.connect(ctx); err != nil {
		return "", err
	}
	rows, err := c.query(ctx, "SELECT pg_is_in_recovery()")
	if err != nil {
		return "", err
	}
	standby, err := strconv.ParseBool(strings.Join(rows, ","))
	if standby {
		return client.Follower, nil
	}
	return client.Leader, err
}

func (c *node) Close() {
	if c.conn != nil {
		// The socket goes first, so that saying goodbye cannot wait on a node that is cut off.
		_, _ = c.conn.Conn().Close(), c.conn.Close(context.Background())
	}
}
