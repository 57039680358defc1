package client

import (
	"bufio"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

const maxAnswer = 1 << 20

// httpClient keeps its own connection, since net/http's transport may send a
// request again when a connection breaks.
type httpClient struct {
	*httpOptions
	Endpoint
	conn   *watched
	reader *bufio.Reader
}

// errNotSent marks a failure before the first byte of a request.
var errNotSent = errors.New("not sent")

func (o *httpOptions) Open(e Endpoint) (Client, error) {
	e, err := o.TLS.secure(e)
	return &httpClient{httpOptions: o, Endpoint: e}, err
}

func (c *httpClient) Setup(ctx context.Context) error {
	for _, step := range c.httpOptions.Setup {
		a, err := c.send(ctx, step.orPost(), nil)
		if err != nil {
			return err
		} else if !a.isOK(step) {
			return fmt.Errorf("%s: %v", step.Path, a)
		}
	}
	return nil
}

func (c *httpClient) Do(ctx context.Context, req Request) Reply {
	values := map[string]string{"key": req.Key, "value": string(req.Value)}
	op := c.operation(req.F)
	if req.F == "cas" {
		values["old"], values["value"] = gjson.GetBytes(req.Value, "0").Raw, gjson.GetBytes(req.Value, "1").Raw
	}
	a, err := c.send(ctx, op.httpRequest, values)
	switch {
	case errors.Is(err, errNotSent):
		return Unsent(ctx, err)
	case err != nil:
		return broke(ctx, req, err)
	case a.matches(c.Redirect):
		return redirected(a.location, a)
	case a.matches(c.Refused):
		return refused(a)
	case req.F == "read" && a.matches(c.Read.Absent):
		return succeeded(null)
	case req.F == "cas" && a.matches(c.CAS.Mismatch):
		return refused(ErrMismatch)
	case !a.isOK(op):
		return broke(ctx, req, a)
	case req.F == "read":
		return c.Read.valueOf(a)
	case req.F == FTxn:
		return c.Txn.valueOf(a)
	}
	return succeeded(nil)
}

// valueOf finds the value in an answer. Systems that store text give a number
// back as a string, which is the same value.
func (r httpValued) valueOf(a answer) Reply {
	found := gjson.Parse(a.body)
	if r.Value != "" {
		found = found.Get(r.Value)
	}
	text := strings.TrimSpace(a.body)
	switch {
	case r.Value != "" && (!gjson.Valid(a.body) || !found.Exists()):
		return Malformed("the answer has no %q, and is not one that absent names: %v", r.Value, a)
	case found.Type == gjson.String && gjson.Valid(a.body):
		text = found.Str
	case r.Value != "":
		text = found.Raw
	}
	if r.Base64 && text != "null" {
		decoded, err := base64.StdEncoding.DecodeString(text)
		if err != nil {
			return Malformed("the value is not base64: %v", a)
		}
		text = string(decoded)
	}
	return succeeded(json.RawMessage(text))
}

func (c *httpClient) Role(ctx context.Context) (string, error) {
	role := c.httpOptions.Role
	a, err := c.send(ctx, role.httpRequest, nil)
	switch {
	case err != nil:
		return "", err
	case a.matches(role.Leader):
		return Leader, nil
	}
	return Follower, nil
}

func (c *httpClient) send(ctx context.Context, template httpRequest, values map[string]string) (answer, error) {
	req, err := c.build(ctx, template, values)
	if err == nil && c.conn == nil {
		var conn net.Conn
		if conn, err = c.Dial(ctx, c.Address); err == nil {
			c.conn = &watched{Conn: conn}
			c.reader = bufio.NewReader(c.conn)
		}
	}
	if err != nil {
		return answer{}, fmt.Errorf("%w: %w", errNotSent, err)
	}
	conn := c.conn
	stop := context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Unix(1, 0)) })
	a, reusable, err := c.exchange(req)
	// An answer that comes late must not be read as the next request's.
	if !stop() || !reusable {
		c.Close()
	}
	return a, err
}

func (c *httpClient) build(ctx context.Context, template httpRequest, values map[string]string) (*http.Request, error) {
	body := expand(template.Body, values, func(s string) string { return s })
	target := "http://" + c.Address + expand(template.Path, values, url.QueryEscape)
	req, err := http.NewRequestWithContext(ctx, strings.ToUpper(template.Method), target, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(body, "{") || strings.HasPrefix(body, "[") {
		req.Header.Set("Content-Type", "application/json")
	}
	for name, value := range c.Headers {
		req.Header.Set(name, value.In(c.Secrets))
	}
	if host := req.Header.Get("Host"); host != "" {
		req.Host = host
	}
	return req, nil
}

func (c *httpClient) exchange(req *http.Request) (a answer, reusable bool, err error) {
	if err := req.Write(c.conn); err != nil {
		return a, false, cause(err)
	}
	resp, err := http.ReadResponse(c.reader, req)
	if err != nil {
		return a, false, c.conn.blame(err)
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswer+1))
	if len(body) > maxAnswer {
		return a, false, garbled(fmt.Sprintf("it is longer than %d bytes", maxAnswer))
	}
	_ = resp.Body.Close()
	reusable = err == nil && !resp.Close && resp.StatusCode >= http.StatusOK && c.reader.Buffered() == 0
	a = answer{status: resp.StatusCode, body: string(body)}
	if location, err := url.Parse(resp.Header.Get("Location")); err == nil {
		a.location = location.Host
	}
	return a, reusable, c.conn.blame(err)
}

// cause drops the addresses from a network error, so that like errors read alike.
func cause(err error) error {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Err
	}
	return err
}

func (c *httpClient) Close() {
	if c.conn != nil {
		_ = c.conn.Close()
		c.conn = nil
	}
}
