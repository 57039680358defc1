package pod

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/thesis/thesis/internal/backend/all"
	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/internal/run"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

const lookEvery = 100 * time.Millisecond

func control(name string) string { return filepath.Join(ControlDir, name) }

func exists(name string) bool {
	_, err := os.Stat(control(name))
	return err == nil
}

func await(ctx context.Context, done func() bool) error {
	for !done() {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(lookEvery):
		}
	}
	return nil
}

// post makes a control file appear whole. The first to post it wins.
func post(name string, v any) error {
	data, err := Line(v)
	if err != nil {
		return err
	}
	f, err := os.CreateTemp(ControlDir, ".post-")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.Write(data)
	if err = errors.Join(err, f.Close()); err == nil {
		err = os.Link(f.Name(), control(name))
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

func read(name string, v any) error {
	data, err := os.ReadFile(control(name))
	if err != nil {
		return err
	}
	return json.Unmarshal(data, v)
}

// Serve waits for an order, runs it, and keeps the answer until it is released.
// It returns nil only then, so the Job counts a shard as done only once its
// client has the evidence. notesTo returns what prints notes to a writer.
func Serve(ctx context.Context, log io.Writer, notesTo func(io.Writer) func(string)) error {
	progress, err := os.Create(filepath.Join(WorkDir, progressFile))
	if err != nil {
		return schema.ConfigInvalid.Reason("this is not a pod that thesis made: %v", err).
			Try("run: thesis run --on kubernetes")
	}
	defer progress.Close()
	fmt.Fprintln(log, "waiting for the client's order")
	err = await(ctx, func() bool { return exists(orderFile) || exists(releaseFile) })
	if err != nil || exists(releaseFile) {
		return err
	}
	both := io.MultiWriter(progress, log)
	answer, err := execute(ctx, both, notesTo(both))
	if ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		answer.Reasons = []schema.Reason{schema.ReasonOf(err, schema.KubernetesFailed)}
	}
	if err := post(answerFile, answer); err != nil {
		return err
	}
	return await(ctx, func() bool { return exists(releaseFile) })
}

func execute(ctx context.Context, progress io.Writer, note func(string)) (Answer, error) {
	var order Order
	if err := read(orderFile, &order); err != nil {
		return Answer{}, err
	}
	stopped, stop := context.WithCancelCause(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer stop(nil)
	watcher.Go(func() {
		if await(stopped, func() bool { return exists(stopFile) }) == nil {
			stop(schema.RunInterrupted.Reason("it was stopped before its first world"))
		}
	})
	sys, err := order.apply(ctx)
	if err != nil {
		return Answer{}, err
	}
	pins, release, err := getImages(stopped, sys, note)
	if err != nil {
		return Answer{}, err
	}
	defer release()
	self, err := os.Executable()
	if err != nil {
		return Answer{}, err
	}
	var stdout bytes.Buffer
	shard := exec.CommandContext(ctx, self, slices.Concat(order.Args, pins, []string{"--json"})...)
	shard.Dir, shard.Stdout, shard.Stderr = order.Dir, &stdout, progress
	if err := shard.Start(); err != nil {
		return Answer{}, err
	}
	defer context.AfterFunc(stopped, func() { _ = shard.Process.Signal(os.Interrupt) })()
	_ = shard.Wait() // Its answer says more than its exit code.
	// A verdict and a failure both have the fields of an answer.
	answer := Answer{Dir: order.Dir}
	if json.Unmarshal(stdout.Bytes(), &answer) != nil || answer.Run == "" && len(answer.Reasons) == 0 {
		return Answer{}, fmt.Errorf("thesis ended with no evidence (%v)", shard.ProcessState)
	}
	return answer, nil
}

// apply takes on the client's variables, and checks that they and the files give the client's system.
// It returns that system as this pod will run it.
func (o Order) apply(ctx context.Context) (_ system.System, err error) {
	for name, value := range o.Env {
		if value == nil {
			err = errors.Join(err, os.Unsetenv(name))
		} else {
			err = errors.Join(err, os.Setenv(name, string(*value)))
		}
	}
	if err != nil {
		return system.System{}, err
	}
	req := o.Request
	req.Dir = o.Dir
	test, err := run.Configure(ctx, req)
	if err != nil {
		return system.System{}, err
	}
	settings, err := SettingsOf(test.System, o.Request.Dir)
	if err = cmp.Or(err, settings.match(o.System)); err != nil {
		return system.System{}, err
	}
	req.Elsewhere, req.Backend = false, all.InPods.Name
	if test, err = run.Configure(ctx, req); err != nil {
		return system.System{}, err
	}
	if wanted := WantsOf(test.System, "").Services; len(wanted) > 0 && !o.Pins {
		return system.System{}, schema.ConfigInvalid.Reason("the pod lacks the program of %s", wanted[0]).
			Try("add it to the image, or use this version of thesis as the client")
	}
	return test.System, nil
}

// Give reads an order and its project, and passes them to Serve. It writes Serve's Wants, if that gets so far.
func Give(ctx context.Context, in io.Reader, out io.Writer) error {
	if err := takeOrder(in); err != nil {
		return err
	}
	ended := func() bool { return exists(wantsFile) || exists(answerFile) }
	if err := await(ctx, ended); err != nil || !exists(wantsFile) {
		return err
	}
	line, err := os.ReadFile(control(wantsFile))
	if err == nil {
		_, err = out.Write(line)
	}
	return err
}

func takeOrder(in io.Reader) error {
	stream := bufio.NewReader(in)
	var order Order
	line, err := stream.ReadBytes('\n')
	if err == nil {
		err = schema.Decode(line, OrderSchema, &order)
	}
	if err != nil {
		return fmt.Errorf("reading the order: %w", err)
	}
	parent, err := os.MkdirTemp(WorkDir, "project-")
	if err != nil {
		return err
	}
	// Compose names some things after the project's folder.
	order.Dir = filepath.Join(parent, path.Base(order.Request.Dir))
	if err = errors.Join(os.MkdirAll(order.Dir, 0o755), os.Chmod(parent, 0o755)); err == nil {
		err = unpack(io.LimitReader(stream, order.Size), order.Dir)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("unpacking the project: %w", err), os.RemoveAll(parent))
	}
	return post(orderFile, order)
}

// Follow writes the shard's progress from an offset on, until the shard has ended.
func Follow(ctx context.Context, out io.Writer, offset int64) error {
	var progress *os.File
	var err error
	if err := await(ctx, func() bool {
		progress, err = os.Open(filepath.Join(WorkDir, progressFile))
		return !errors.Is(err, fs.ErrNotExist)
	}); err != nil {
		return err
	}
	if err != nil {
		return err
	}
	defer progress.Close()
	if _, err := progress.Seek(offset, io.SeekStart); err != nil {
		return err
	}
	stopped := await(ctx, func() bool {
		ended := exists(answerFile)
		_, err = io.Copy(out, progress)
		return ended || err != nil
	})
	return errors.Join(stopped, err)
}

// Fetch writes the answer of a shard that has ended, and its run.
func Fetch(out io.Writer) error {
	var answer Answer
	line, err := os.ReadFile(control(answerFile))
	if err == nil {
		err = json.Unmarshal(line, &answer)
	}
	if err == nil {
		_, err = out.Write(line)
	}
	if err != nil || answer.Run == "" {
		return err
	}
	b, err := corpus.Open(answer.Dir).Bundle(answer.Run)
	if err != nil {
		return err
	}
	return b.Export(out)
}

// Stop interrupts the shard, which then seals what it has.
func Stop() error { return post(stopFile, true) }

// Release lets Serve end.
func Release() error { return post(releaseFile, true) }
