package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/distribution/reference"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/api/types/versions"
	"github.com/docker/docker/client"
	control "github.com/moby/buildkit/api/services/control"
	"github.com/moby/buildkit/identity"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

const (
	// lastNews is how long the account of a build may go on after it.
	lastNews = 5 * time.Second
	// largestMessage is what BuildKit may send at once.
	largestMessage = 16 << 20
	// hostGateway stands in extra_hosts for the engine's host, whose address is under gatewayLabel.
	hostGateway  = "host-gateway"
	gatewayLabel = "org.mobyproject.buildkit.worker.moby.host-gateway-ip"
)

// buildKit is a connection to the BuildKit inside an engine.
type buildKit struct {
	engine  *Engine
	control control.ControlClient
	close   func()
}

// dialBuildKit returns nil if the engine has none.
func (e *Engine) dialBuildKit(ctx context.Context) (*buildKit, error) {
	conn, err := Ask(ctx, e, "looking for BuildKit", func(ctx context.Context, _ *client.Client) (net.Conn, error) {
		return e.upgrade(ctx, "/grpc", "h2c", nil)
	})
	if errors.Is(err, errNoUpgrade) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	// Once this connection has broken, dialling gives it again, and so every call fails.
	channel, err := grpc.NewClient("passthrough:///buildkit",
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) { return conn, nil }),
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithIdleTimeout(0),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(largestMessage)))
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return &buildKit{e, control.NewControlClient(channel), func() { _, _ = channel.Close(), conn.Close() }}, nil
}

// old reports whether this is Docker 20.10's BuildKit, which knows no named contexts and limits no step.
func (k *buildKit) old() bool { return versions.LessThan(k.engine.Version.APIVersion, "1.42") }

func (k *buildKit) build(ctx context.Context, j *job) (id string, err error) {
	if k.old() && (j.ShmSize > 0 || len(j.Ulimits) > 0) {
		j.log.say("this engine builds without build.shm_size and build.ulimits, which need Docker 23")
		j.ShmSize, j.Ulimits = 0, nil
	}
	request, err := k.request(ctx, j)
	if err != nil {
		return "", err
	}
	session, err := k.engine.newSession(ctx, j)
	if err != nil {
		return "", err
	}
	request.Session = session.ID()
	err = k.engine.attend(ctx, j.what(), buildSilence*k.engine.timeout, func(ctx context.Context, heard func()) error {
		ctx, cancel := context.WithCancelCause(ctx)
		var tasks errgroup.Group
		tasks.Go(func() error { cancel(session.Run(ctx, k.engine.dialSession)); return nil })
		defer func() { cancel(nil); _, _ = session.Close(), tasks.Wait() }()
		id, err = k.solve(ctx, request, j.log, heard)
		if err != nil && ctx.Err() != nil {
			err = fmt.Errorf("BuildKit's session ended: %w", context.Cause(ctx))
		}
		return err
	})
	// An engine that stops says so in words that a step could have caused.
	if err != nil && ctx.Err() == nil && !Lost(err) {
		err = cmp.Or(k.engine.Alive(ctx), err)
	}
	return id, err
}

func (k *buildKit) solve(
	ctx context.Context, request *control.SolveRequest, log *buildLog, heard func(),
) (id string, err error) {
	reading, stop := context.WithCancel(ctx)
	defer stop()
	steps, read := newSteps(log), make(chan struct{})
	go func() {
		defer close(read)
		stream, err := k.control.Status(reading, &control.StatusRequest{Ref: request.Ref})
		for err == nil {
			var news *control.StatusResponse
			if news, err = stream.Recv(); err == nil {
				heard()
				steps.note(news)
			}
		}
	}()
	reply, err := k.control.Solve(ctx, request)
	// The account ends by itself soon after a build that began.
	defer time.AfterFunc(lastNews, stop).Stop()
	if <-read; err != nil {
		return "", steps.blame(status.Convert(err).Message())
	}
	return reply.ExporterResponse["containerimage.digest"], nil
}

func (k *buildKit) request(ctx context.Context, j *job) (*control.SolveRequest, error) {
	options, err := k.options(ctx, j)
	export := map[string]string{"name": j.tag}
	request := &control.SolveRequest{
		Ref: identity.NewID(), Frontend: "dockerfile.v0", FrontendAttrs: options, Cache: &control.CacheOptions{},
		// Every version of BuildKit understands this older way to name one exporter.
		ExporterDeprecated: "moby", ExporterAttrsDeprecated: export,
	}
	if j.Network == network.NetworkHost {
		request.Entitlements = []string{"network.host"}
	}
	return request, err
}

// options are those of BuildKit's Dockerfile frontend.
func (k *buildKit) options(ctx context.Context, j *job) (map[string]string, error) {
	options := map[string]string{"filename": j.Dockerfile, "image-resolve-mode": "local"}
	set := func(key, value string) {
		if value != "" {
			options[key] = value
		}
	}
	if j.text != nil {
		options["filename"], options["dockerfilekey"] = sentDockerfile, dockerfileFolder
	}
	if j.Remote() {
		options[mainContext] = j.Context
	}
	if j.Pull {
		options["image-resolve-mode"] = "pull"
	}
	if set("no-cache", strings.Join(j.NoCacheStages, ",")); j.NoCache {
		options["no-cache"] = ""
	}
	if j.ShmSize > 0 {
		options["shm-size"] = strconv.FormatInt(j.ShmSize, 10)
	}
	switch j.Network {
	case "", network.NetworkDefault:
	case network.NetworkHost, network.NetworkNone:
		options["force-network-mode"] = j.Network
	default:
		return nil, schema.ConfigInvalid.Reason("build.network cannot be honoured: BuildKit joins no named network").
			Try("use default, host or none")
	}
	for name, value := range k.engine.buildArgs(j) {
		options["build-arg:"+name] = value
	}
	for name, value := range j.Labels {
		options["label:"+name] = value
	}
	for _, named := range j.Contexts {
		// A frontend that knows no named contexts then refuses, and does not pass over them.
		options["frontend.caps"] = "moby.buildkit.frontend.contexts+forward"
		if options[contextOption(named)] = named.Source; filepath.IsAbs(named.Source) {
			options[contextOption(named)] = "local:" + folderName(named)
		}
	}
	hosts, err := k.extraHosts(ctx, j.ExtraHosts)
	set("add-hosts", strings.Join(hosts, ","))
	set("target", j.Target)
	set("platform", j.platform)
	set("cache-from", strings.Join(j.CacheFrom, ","))
	set("ulimit", strings.Join(ulimitTexts(j.Ulimits), ","))
	return options, err
}

// contextOption spells a context's name as the frontend looks it up.
func contextOption(named system.NamedContext) string {
	if ref, err := reference.ParseNormalizedNamed(named.Name); err == nil {
		return "context:" + strings.TrimSuffix(reference.FamiliarString(ref), ":latest")
	}
	return "context:" + named.Name
}

func ulimitTexts(limits []system.Ulimit) (texts []string) {
	for _, limit := range limits {
		texts = append(texts, fmt.Sprintf("%s=%d:%d", limit.Name, limit.Soft, limit.Hard))
	}
	return texts
}

func (k *buildKit) extraHosts(ctx context.Context, entries []string) (hosts []string, err error) {
	for _, entry := range entries {
		name, addresses, _ := strings.Cut(entry, ":")
		if addresses == hostGateway {
			if addresses, err = Ask(ctx, k.engine, "asking for the address of "+hostGateway, k.gateway); err != nil {
				return nil, err
			}
		}
		for address := range strings.SplitSeq(addresses, ",") {
			hosts = append(hosts, name+"="+address)
		}
	}
	return hosts, nil
}

// gateway returns the addresses of the engine's host, with commas between them.
func (k *buildKit) gateway(ctx context.Context, api *client.Client) (string, error) {
	workers, err := k.control.ListWorkers(ctx, &control.ListWorkersRequest{})
	for _, worker := range workers.GetRecord() {
		if addresses := worker.Labels[gatewayLabel]; addresses != "" {
			return addresses, nil
		}
	}
	bridge, inspectErr := api.NetworkInspect(ctx, network.NetworkBridge, network.InspectOptions{})
	for _, subnet := range bridge.IPAM.Config {
		if subnet.Gateway != "" {
			return subnet.Gateway, nil
		} else if prefix, err := netip.ParsePrefix(subnet.Subnet); err == nil {
			// Until its first restart an engine lists no gateway, and has taken the first address.
			return prefix.Addr().Next().String(), nil
		}
	}
	return "", cmp.Or(err, inspectErr, errors.New("the engine has none"))
}
