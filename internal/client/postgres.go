package client

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/tidwall/gjson"
)

type postgresOptions struct {
	User      Secret `json:"user"`
	Password  Secret `json:"password"`
	Database  string `json:"database"`
	Isolation string `json:"isolation"`
	// Settings are set for each session.
	Settings map[string]string `json:"settings"`
	// Setup holds statements to run once the table exists.
	Setup []string `json:"setup"`
	secured
}

var isolations = []string{"read-committed", "repeatable-read", "serializable"}

var postgresTables = map[string]string{
	Register:   "thesis_register (k text PRIMARY KEY, v bigint NOT NULL)",
	Set:        "thesis_set (k text, v bigint, PRIMARY KEY (k, v))",
	ListAppend: "thesis_list (k text PRIMARY KEY, v text NOT NULL)",
}

const (
	sqlRead     = "SELECT v FROM thesis_register WHERE k = $1"
	sqlWrite    = "INSERT INTO thesis_register (k, v) VALUES ($1, $2) ON CONFLICT (k) DO UPDATE SET v = excluded.v"
	sqlCAS      = "UPDATE thesis_register SET v = $3 WHERE k = $1 AND v = $2 RETURNING v"
	sqlAdd      = "INSERT INTO thesis_set (k, v) VALUES ($1, $2)"
	sqlMembers  = "SELECT v FROM thesis_set WHERE k = $1"
	sqlAppend   = "INSERT INTO thesis_list AS t (k, v) VALUES ($1, $2) ON CONFLICT (k) DO UPDATE SET v = t.v || ',' || excluded.v"
	sqlElements = "SELECT v FROM thesis_list WHERE k = $1"
)

// nextRow joins the rows of a key that should have one, into what no workload takes for a value.
const nextRow = " and another row "

func defaultPostgres() Options {
	return &postgresOptions{User: Secret{text: "postgres"}, Database: "postgres", Isolation: "serializable"}
}

func (o *postgresOptions) Validate() error {
	// SQL's own spelling is as good.
	if o.Isolation = strings.ToLower(strings.ReplaceAll(o.Isolation, " ", "-")); !slices.Contains(isolations, o.Isolation) {
		return fmt.Errorf("isolation is %q, and must be one of %s", o.Isolation, strings.Join(isolations, ", "))
	}
	for name := range o.Settings {
		if strings.HasSuffix(strings.ToLower(name), "transaction_isolation") {
			return fmt.Errorf("each transaction would override the setting %s; use isolation", name)
		}
	}
	return o.TLS.validate()
}

func (*postgresOptions) Supports(_, _ string) bool { return true }

func (o *postgresOptions) Open(e Endpoint) (Client, error) {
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
	config.TLSConfig, err = o.TLS.config(e)
	return &postgresClient{postgresOptions: o, workload: e.Workload, config: config}, err
}

// postgresClient uses pgx's lowest layer, which has no pool and repeats nothing.
type postgresClient struct {
	*postgresOptions
	workload string
	config   *pgconn.Config
	conn     *pgconn.PgConn
}

// query returns the first column of each row.
func (c *postgresClient) query(ctx context.Context, sql string, args ...string) (column []string, err error) {
	params := make([][]byte, len(args))
	for i, arg := range args {
		params[i] = []byte(arg)
	}
	result := c.conn.ExecParams(ctx, sql, params, nil, nil, nil).Read()
	for _, row := range result.Rows {
		column = append(column, string(row[0]))
	}
	return column, result.Err
}

func (c *postgresClient) connect(ctx context.Context) (err error) {
	if c.conn == nil || c.conn.IsClosed() {
		c.conn, err = pgconn.ConnectConfig(ctx, c.config)
	}
	return err
}

func (c *postgresClient) Setup(ctx context.Context) error {
	err := c.connect(ctx)
	for _, sql := range append([]string{"CREATE TABLE IF NOT EXISTS " + postgresTables[c.workload]}, c.postgresOptions.Setup...) {
		if err == nil {
			err = c.conn.Exec(ctx, sql).Close()
		}
	}
	return err
}

// Do runs every operation in a transaction, so nothing before the COMMIT can take effect.
func (c *postgresClient) Do(ctx context.Context, req Request) Reply {
	if err := c.connect(ctx); err != nil {
		return Unsent(ctx, err)
	}
	defer c.rollBack(ctx)
	var reply Reply
	err := c.conn.Exec(ctx, "BEGIN ISOLATION LEVEL "+strings.ReplaceAll(c.Isolation, "-", " ")).Close()
	if err == nil {
		reply, err = c.send(ctx, req)
	}
	if isConflict(err) {
		return refused(ErrConflict)
	} else if err != nil {
		return Unsent(ctx, cause(err))
	}
	switch results, err := c.conn.Exec(ctx, "COMMIT").ReadAll(); {
	case isConflict(err):
		return refused(ErrConflict)
	case err != nil:
		return broke(ctx, req, cause(err))
	case len(results) != 1 || results[0].CommandTag.String() != "COMMIT":
		return broke(ctx, req, "COMMIT was not answered with COMMIT")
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
func (c *postgresClient) rollBack(ctx context.Context) {
	const idle = 'I'
	if !c.conn.IsClosed() && c.conn.TxStatus() != idle && c.conn.Exec(ctx, "ROLLBACK").Close() != nil {
		c.Close()
	}
}

func (c *postgresClient) send(ctx context.Context, req Request) (Reply, error) {
	value := string(req.Value)
	switch {
	case req.F == FTxn:
		return c.transact(ctx, StepsOf(req.Value))
	case req.F == "add":
		_, err := c.query(ctx, sqlAdd, req.Key, value)
		return succeeded(nil), err
	case req.F == "write":
		_, err := c.query(ctx, sqlWrite, req.Key, value)
		return succeeded(nil), err
	case req.F == "cas":
		rows, err := c.query(ctx, sqlCAS, req.Key, gjson.Get(value, "0").Raw, gjson.Get(value, "1").Raw)
		if len(rows) == 0 {
			return refused(ErrMismatch), err
		}
		return succeeded(nil), err
	case c.workload == Set:
		rows, err := c.query(ctx, sqlMembers, req.Key)
		return succeeded(storedList(rows)), err
	}
	rows, err := c.query(ctx, sqlRead, req.Key)
	if len(rows) == 0 {
		return succeeded(null), err
	}
	return succeeded(stored(strings.Join(rows, nextRow))), err
}

func (c *postgresClient) transact(ctx context.Context, steps []Step) (_ Reply, err error) {
	for i := 0; i < len(steps) && err == nil; i++ {
		var rows []string
		if step := &steps[i]; step.Appends() {
			_, err = c.query(ctx, sqlAppend, step.Key, string(step.Value))
		} else {
			if rows, err = c.query(ctx, sqlElements, step.Key); len(rows) > 0 {
				rows = strings.Split(strings.Join(rows, nextRow), ",")
			}
			step.Value = storedList(rows)
		}
	}
	return succeeded(EncodeSteps(steps)), err
}

func (c *postgresClient) Role(ctx context.Context) (string, error) {
	if err := c.connect(ctx); err != nil {
		return "", err
	}
	rows, err := c.query(ctx, "SELECT pg_is_in_recovery()")
	if err != nil {
		return "", err
	}
	standby, err := strconv.ParseBool(strings.Join(rows, ","))
	if standby {
		return Follower, nil
	}
	return Leader, err
}

func (c *postgresClient) Close() {
	if c.conn != nil {
		// The socket goes first, so that saying goodbye cannot wait on a node that is cut off.
		_, _ = c.conn.Conn().Close(), c.conn.Close(context.Background())
	}
}
