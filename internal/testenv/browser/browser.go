// Package browser drives a headless Chromium over its debugging pipe, and keeps
// account of each page's complaints and requests.
package browser

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"time"
)

// patience bounds the wait for one answer, and for one condition.
const patience = time.Minute

// Browser is a Chromium with one tab. Use it from one goroutine, and Close it.
type Browser struct {
	// Errors are the page's exceptions, warnings and errors, and Requests the URLs
	// that it asked for beside its own, both since it was opened.
	Errors, Requests []string

	cmd      *exec.Cmd
	to, from *os.File
	answers  *bufio.Reader
	profile  string
	session  string
	url      string
	calls    int
}

type params = map[string]any

// Start starts the program, which can then resolve no name.
func Start(ctx context.Context, program string) (b *Browser, err error) {
	b = &Browser{}
	if b.profile, err = os.MkdirTemp("", "thesis-browser-"); err != nil {
		return nil, err
	}
	b.cmd = exec.CommandContext(ctx, program, "--headless", "--remote-debugging-pipe", "--user-data-dir="+b.profile,
		"--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update",
		"--disable-sync", "--disable-extensions", "--disable-dev-shm-usage", "--no-proxy-server",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--window-size=1200,900", "about:blank")
	if os.Geteuid() == 0 {
		b.cmd.Args = append(b.cmd.Args, "--no-sandbox") // without which it refuses root
	}
	commands, to, errTo := os.Pipe()
	from, answers, errFrom := os.Pipe()
	b.to, b.from, b.answers, b.cmd.ExtraFiles = to, from, bufio.NewReader(from), []*os.File{commands, answers}
	if err = errors.Join(errTo, errFrom); err == nil {
		err = errors.Join(b.cmd.Start(), commands.Close(), answers.Close())
	}
	if err == nil {
		err = b.attach()
	}
	if err != nil {
		b.Close()
		return nil, fmt.Errorf("starting %s: %w", program, err)
	}
	return b, nil
}

func (b *Browser) attach() error {
	var tab struct{ TargetID, SessionID string }
	if err := b.Call("Target.createTarget", params{"url": "about:blank"}, &tab); err != nil {
		return err
	}
	if err := b.Call("Target.attachToTarget", params{"targetId": tab.TargetID, "flatten": true}, &tab); err != nil {
		return err
	}
	b.session = tab.SessionID
	return errors.Join(b.Call("Runtime.enable", nil, nil), b.Call("Log.enable", nil, nil),
		b.Call("Network.enable", nil, nil),
		b.Call("Emulation.setFocusEmulationEnabled", params{"enabled": true}, nil))
}

// Close ends the browser, which leaves when its pipe closes.
func (b *Browser) Close() {
	_, _ = b.to.Close(), b.from.Close()
	if b.cmd.Process != nil {
		defer time.AfterFunc(10*time.Second, func() { _ = b.cmd.Process.Kill() }).Stop()
		_ = b.cmd.Wait()
	}
	_ = os.RemoveAll(b.profile)
}

// Call calls a method of the DevTools protocol, and decodes its result unless that is nil.
func (b *Browser) Call(method string, with map[string]any, result any) error {
	b.calls++
	command, err := json.Marshal(struct {
		ID      int    `json:"id"`
		Method  string `json:"method"`
		Params  params `json:"params,omitempty"`
		Session string `json:"sessionId,omitempty"`
	}{b.calls, method, with, b.session})
	if err == nil {
		_, err = b.to.Write(append(command, 0))
	}
	for err = errors.Join(err, b.from.SetReadDeadline(time.Now().Add(patience))); err == nil; {
		var data []byte
		var m struct {
			ID                    int
			Method                string
			Params, Result, Error json.RawMessage
		}
		if data, err = b.answers.ReadBytes(0); err == nil {
			err = json.Unmarshal(data[:len(data)-1], &m)
		}
		switch {
		case err != nil:
		case m.ID != b.calls:
			b.note(m.Method, m.Params)
		case m.Error != nil:
			err = errors.New(string(m.Error))
		case result == nil:
			return nil
		default:
			return json.Unmarshal(m.Result, result)
		}
	}
	return fmt.Errorf("%s: %w", method, err)
}

func (b *Browser) note(event string, raw json.RawMessage) {
	var p struct {
		Type    string
		Request struct{ URL string }
		Entry   struct{ Level string }
	}
	_ = json.Unmarshal(raw, &p) // other events give these names other types
	switch {
	case event == "Runtime.exceptionThrown", event == "Runtime.consoleAPICalled",
		event == "Log.entryAdded" && (p.Entry.Level == "error" || p.Entry.Level == "warning"):
		b.Errors = append(b.Errors, string(raw))
	case event == "Network.requestWillBeSent" && p.Request.URL != b.url && !strings.HasPrefix(p.Request.URL, "data:"):
		b.Requests = append(b.Requests, p.Request.URL)
	}
}

// Open loads a file, by its absolute path.
func (b *Browser) Open(path string) error {
	b.url, b.Errors, b.Requests = (&url.URL{Scheme: "file", Path: path}).String(), nil, nil
	if err := b.Eval("window.left = true", nil); err != nil {
		return err
	}
	if err := b.Call("Page.navigate", params{"url": b.url}, nil); err != nil {
		return err
	}
	return b.Until(`!window.left && document.readyState == "complete"`)
}

// Eval evaluates JavaScript, awaits it, and decodes its value unless that is nil.
func (b *Browser) Eval(expression string, value any) error {
	var answer struct {
		Result           struct{ Value json.RawMessage }
		ExceptionDetails json.RawMessage
	}
	err := b.Call("Runtime.evaluate",
		params{"expression": expression, "returnByValue": true, "awaitPromise": true}, &answer)
	switch {
	case err == nil && answer.ExceptionDetails != nil:
		return fmt.Errorf("%s threw %s", expression, answer.ExceptionDetails)
	case err != nil || value == nil:
		return err
	}
	return json.Unmarshal(answer.Result.Value, value)
}

// Until waits for JavaScript to give something true.
func (b *Browser) Until(condition string) error {
	for began := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		var met bool
		// An error may come from a page that is being replaced.
		if err := b.Eval("Boolean("+condition+")", &met); met {
			return nil
		} else if time.Since(began) > patience {
			return errors.Join(fmt.Errorf("it never became true that %s", condition), err)
		}
	}
}

// Click scrolls to the first element that matches, and clicks its middle with the mouse.
func (b *Browser) Click(selector string) error {
	var at struct{ X, Y float64 }
	err := b.Eval(fmt.Sprintf(`{
		const element = document.querySelector(%q);
		element.scrollIntoView({block: "center", inline: "center"});
		const box = element.getBoundingClientRect();
		new Promise(done => requestAnimationFrame(() => done({x: box.x + box.width / 2, y: box.y + box.height / 2})));
	}`, selector), &at)
	for _, kind := range []string{"mousePressed", "mouseReleased"} {
		if err == nil {
			err = b.Call("Input.dispatchMouseEvent",
				params{"type": kind, "x": at.X, "y": at.Y, "button": "left", "clickCount": 1}, nil)
		}
	}
	return err
}

// Press presses keys in turn: Tab, Enter, Escape, or one that types a character.
func (b *Browser) Press(keys ...string) (err error) {
	codes := map[string]int{"Tab": 9, "Enter": 13, "Escape": 27}
	for _, key := range keys {
		text := map[string]string{"Enter": "\r"}[key]
		if codes[key] == 0 {
			text = key
		}
		err = errors.Join(err,
			b.Call("Input.dispatchKeyEvent",
				params{"type": "keyDown", "key": key, "text": text, "windowsVirtualKeyCode": codes[key]}, nil),
			b.Call("Input.dispatchKeyEvent",
				params{"type": "keyUp", "key": key, "windowsVirtualKeyCode": codes[key]}, nil))
	}
	return err
}

// Prefer sets the system's colour scheme to "light" or "dark".
func (b *Browser) Prefer(scheme string) error {
	return b.Call("Emulation.setEmulatedMedia",
		params{"features": []params{{"name": "prefers-color-scheme", "value": scheme}}}, nil)
}
