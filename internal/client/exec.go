package client

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// Exec is the options of a client that is a program of the user's.
type Exec struct {
	Command []string `json:"command"`
	// Files are further files and folders of the project that it needs.
	Files []string `json:"files"`
	// Image is where it runs on Docker, and ImageDigest pins what is in that image.
	Image       string `json:"image"`
	ImageDigest string `json:"image_digest"`
	// Given becomes THESIS_OPTIONS, and Options is its canonical form, once it is validated.
	Given   map[string]json.RawMessage `json:"options"`
	Options json.RawMessage            `json:"-"`
}

// Validate implements Options.
func (o *Exec) Validate() (err error) {
	switch {
	case len(o.Command) == 0 || o.Command[0] == "":
		return errors.New("an exec client needs a command, such as [python3, client.py]")
	case o.ImageDigest != "" && o.Image == "":
		return errors.New("image_digest needs image")
	case o.Given == nil:
		o.Given = map[string]json.RawMessage{}
	}
	if o.Options, err = schema.Canonical(o.Given); err != nil {
		return fmt.Errorf("options: %w; put it in quotes", err)
	}
	return nil
}

// Supports implements Options. The program may yet answer "unsupported".
func (*Exec) Supports(_, _ string) bool { return true }

// Open implements Options.
func (o *Exec) Open(e Endpoint) (Client, error) {
	given := map[string]any{}
	for name, text := range o.Given {
		var member any
		_ = json.Unmarshal(text, &member)
		given[name] = reveal(member, func(name string) string { return e.Secrets[name] })
	}
	options, err := json.Marshal(given)
	return &execClient{run: e.Run, env: []string{
		"THESIS_NODE=" + e.Address, "THESIS_NODES=" + strings.Join(e.Nodes, ","),
		"THESIS_OPTIONS=" + string(options), "THESIS_WORKLOAD=" + e.Workload,
	}}, err
}

type execClient struct {
	run     func(context.Context, []string, io.Reader, io.Writer) error
	env     []string
	lastID  int64
	process *process
	// running counts the goroutines of every process, since one that was dropped takes a while to end.
	running sync.WaitGroup
}

// process is one life of the program.
type process struct {
	requests chan []byte
	// lines is closed when the output ends, and then ended says why.
	lines chan []byte
	ended error
	kill  context.CancelFunc
}

func (c *execClient) start() *process {
	life, kill := context.WithCancel(context.Background())
	p := &process{requests: make(chan []byte, 1), lines: make(chan []byte), kill: kill}
	stdin, requests := io.Pipe()
	answers, stdout := io.Pipe()
	context.AfterFunc(life, func() { _, _ = requests.Close(), answers.Close() })
	c.running.Go(func() { stdout.CloseWithError(c.run(life, c.env, stdin, stdout)) })
	c.running.Go(func() {
		for request := range p.requests {
			_, _ = requests.Write(request)
		}
	})
	c.running.Go(func() {
		defer close(p.lines)
		lines := bufio.NewScanner(answers)
		for lines.Buffer(nil, maxAnswer); lines.Scan(); {
			select {
			case p.lines <- bytes.Clone(lines.Bytes()):
			case <-life.Done():
			}
		}
		if p.ended = lines.Err(); errors.Is(p.ended, bufio.ErrTooLong) {
			p.ended = fmt.Errorf("printed a line of more than %d bytes", maxAnswer)
		}
	})
	return p
}

// Cold reports whether the next request must wait for the program to start.
func (c *execClient) Cold() bool { return c.process == nil }

func (c *execClient) drop() {
	if c.process != nil {
		c.process.kill()
		close(c.process.requests)
		c.process = nil
	}
}

func (c *execClient) Close() {
	c.drop()
	c.running.Wait()
}

type execRequest struct {
	ID    int64           `json:"id"`
	F     string          `json:"f"`
	Key   string          `json:"key,omitempty"`
	Value json.RawMessage `json:"value,omitempty"`
}

func (c *execClient) Do(ctx context.Context, req Request) Reply {
	if ctx.Err() != nil {
		return unknown("timeout")
	} else if c.process == nil {
		c.process = c.start()
	}
	c.lastID++
	sent := execRequest{c.lastID, req.F, req.Key, req.Value}
	line, _ := json.Marshal(sent)
	for requests, request := c.process.requests, append(line, '\n'); ; {
		var reply Reply
		select {
		case requests <- request:
			requests = nil
			continue
		case <-ctx.Done():
			c.drop()
			return unknown("timeout")
		case answer, alive := <-c.process.lines:
			var err error
			if !alive {
				reply = Malformed("the client %v, with no answer to %s", c.process.ended, line)
			} else if reply, err = sent.parse(answer); err != nil {
				reply = Malformed("%v: the client printed `%s` after %s", err, answer, line)
			}
		}
		if reply.Malformed {
			c.drop()
		}
		return reply
	}
}

// parse refuses all but an answer to this request.
func (sent execRequest) parse(line []byte) (Reply, error) {
	var got struct {
		execRequest
		Type     oracle.Type `json:"type"`
		Error    string      `json:"error"`
		Redirect string      `json:"redirect"`
	}
	line = bytes.TrimSpace(text.Decode(line))
	err := json.Unmarshal(line, &got)
	wrong, mistyped := errors.AsType[*json.UnmarshalTypeError](err)
	returnsValue := sent.F == "read" || sent.F == FTxn || sent.F == FRole
	switch {
	case mistyped && wrong.Field != "":
		return Reply{}, fmt.Errorf("%s cannot be a JSON %s", strings.TrimPrefix(wrong.Field, "execRequest."), wrong.Value)
	case err != nil:
		return Reply{}, errors.New("stray output (stdout is for answers, and stderr for the rest)")
	case got.ID != sent.ID:
		return Reply{}, fmt.Errorf("the id must be %d", sent.ID)
	case got.F != "" && got.F != sent.F || got.Key != "" && got.Key != sent.Key:
		return Reply{}, errors.New("the answer is about another operation")
	case got.Redirect != "" && got.Type != oracle.Fail:
		return Reply{}, errors.New("only a fail can redirect")
	case got.Type == ErrUnsupported && (sent.F == fSetup || sent.F == FRole || sent.F == "cas"):
		return refused(ErrUnsupported), nil
	case got.Type == ErrUnsupported:
		return Reply{}, errors.New("only setup, role and cas may be unsupported")
	case got.Type == oracle.Ok && got.Error != "":
		return Reply{}, errors.New("an ok cannot have an error")
	case got.Type == oracle.Ok && !returnsValue && string(got.Value) == "false":
		return Reply{}, errors.New("an ok means that it happened, so its value cannot be false")
	case got.Type == oracle.Ok && returnsValue && got.Value == nil:
		return Reply{}, fmt.Errorf("an ok to a %s needs a value", sent.F)
	case got.Type != oracle.Ok && got.Type != oracle.Fail && got.Type != oracle.Info:
		return Reply{}, errors.New("the type must be ok, fail, info or unsupported")
	case got.Error == ErrUnsupported:
		// Only the type waives an operation: this may be what the system said.
		got.Error = fmt.Sprintf("the error %q", got.Error)
	}
	return Reply{Type: got.Type, Value: got.Value, Error: got.Error, Redirect: got.Redirect}, nil
}

const fSetup = "setup"

func errorOf(reply Reply) error {
	switch {
	case reply.Malformed:
		return ProtocolError(reply.Error)
	case reply.Type != oracle.Ok:
		return errors.New(reply.Error)
	}
	return nil
}

func (c *execClient) Setup(ctx context.Context) error {
	if reply := c.Do(ctx, Request{F: fSetup}); reply.Error != ErrUnsupported {
		return errorOf(reply)
	}
	return nil
}

func (c *execClient) Role(ctx context.Context) (role string, err error) {
	reply := c.Do(ctx, Request{F: FRole})
	if reply.Error == ErrUnsupported {
		return "", errors.ErrUnsupported
	} else if err := errorOf(reply); err != nil {
		return "", err
	}
	if json.Unmarshal(reply.Value, &role) != nil || role != Leader && role != Follower {
		return "", ProtocolError(fmt.Sprintf(`a role is "leader" or "follower", and the client gave %s`, reply.Value))
	}
	return role, nil
}
