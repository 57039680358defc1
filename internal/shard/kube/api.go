package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	k8sschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/klog/v2"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/thesis/thesis/internal/child"
	"github.com/thesis/thesis/pkg/schema"
)

const requestTimeout = 20 * time.Second

// Access chooses a cluster as kubectl's flags of the same names do.
type Access struct{ Kubeconfig, Context, Namespace string }

// Cluster is one namespace of a cluster. It speaks JSON through client-go's
// REST client, since the typed clients would slow the start of every world.
type Cluster struct {
	Namespace string
	config    *rest.Config
	client    *rest.RESTClient
}

// silence keeps client-go's log off the terminal. Its logger is global and has no lock.
var silence = sync.OnceFunc(func() { klog.SetLogger(logr.Discard()) })

// Connect reads the kubeconfig. It sends nothing.
func Connect(access Access) (*Cluster, error) {
	silence()
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = access.Kubeconfig, nil
	overrides := &clientcmd.ConfigOverrides{CurrentContext: access.Context}
	overrides.Context.Namespace = access.Namespace
	loaded := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
	c := &Cluster{}
	var err error
	if c.config, err = loaded.ClientConfig(); err == nil {
		c.Namespace, _, err = loaded.Namespace()
	}
	if clientcmd.IsEmptyConfig(err) {
		err = fmt.Errorf("no context is chosen in %s", strings.Join(rules.GetLoadingPrecedence(), ", "))
	}
	if err == nil {
		types := runtime.NewScheme()
		metav1.AddToGroupVersion(types, k8sschema.GroupVersion{Version: "v1"})
		c.config.NegotiatedSerializer = serializer.NewCodecFactory(types).WithoutConversion()
		c.config.UserAgent, c.config.QPS, c.config.WarningHandler = "thesis", -1, rest.NoWarnings{}
		c.client, err = rest.UnversionedRESTClientFor(c.config)
	}
	if err != nil {
		return nil, schema.ConfigInvalid.Reason("reading the kubeconfig: %v", err).
			Try("set KUBECONFIG, or give --kubeconfig and --context")
	}
	return c, nil
}

// Server is the address of the cluster.
func (c *Cluster) Server() string { return c.config.Host }

func (c *Cluster) core(verb, resource string) *rest.Request {
	return c.client.Verb(verb).AbsPath("/api/v1").Namespace(c.Namespace).Resource(resource)
}

func (c *Cluster) jobs(verb string) *rest.Request {
	return c.client.Verb(verb).AbsPath("/apis/batch/v1").Namespace(c.Namespace).Resource("jobs")
}

// call sends body, and decodes the reply into reply. Either may be nil.
func call(ctx context.Context, req *rest.Request, body, reply any) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if body != nil {
		data, err := json.Marshal(body)
		if err != nil {
			return err
		}
		req.SetHeader("Content-Type", "application/json").Body(data)
	}
	result := req.Do(ctx)
	if err := result.Error(); err != nil || reply == nil {
		return err
	}
	data, _ := result.Raw()
	return json.Unmarshal(data, reply)
}

func refused(err error) bool { return apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) }

// failure gives an error of the API its reason code.
func failure(doing string, err error) schema.Reason {
	code := schema.KubernetesUnreachable
	if refused(err) {
		code = schema.KubernetesForbidden
	} else if apierrors.IsInvalid(err) || apierrors.IsNotFound(err) {
		code = schema.ConfigInvalid
	}
	return schema.ReasonOf(fmt.Errorf("%s: %w", doing, err), code)
}

// permission is a verb on a resource.
type permission struct {
	Verb        string `json:"verb"`
	Group       string `json:"group"`
	Resource    string `json:"resource"`
	Subresource string `json:"subresource"`
	Namespace   string `json:"namespace"`
}

func (p permission) String() string {
	return p.Verb + " " + strings.TrimSuffix(p.Resource+"/"+p.Subresource, "/")
}

// permissions are all that a run uses. deploy/role.yaml grants exactly these.
var permissions = []permission{
	{Verb: "create", Group: "batch", Resource: "jobs"}, {Verb: "get", Group: "batch", Resource: "jobs"},
	{Verb: "delete", Group: "batch", Resource: "jobs"},
	{Verb: "list", Resource: "pods"}, {Verb: "list", Resource: "events"},
	{Verb: "create", Resource: "pods", Subresource: "exec"}, {Verb: "get", Resource: "pods", Subresource: "exec"},
}

// authorize names each permission that the user lacks, before anything is made
// that could then not be used or removed.
func (c *Cluster) authorize(ctx context.Context) error {
	var lacking []string
	for _, p := range permissions {
		p.Namespace = c.Namespace
		question := map[string]any{
			"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview",
			"spec": map[string]any{"resourceAttributes": p},
		}
		var review struct{ Status struct{ Allowed bool } }
		req := c.client.Post().AbsPath("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews")
		if err := call(ctx, req, question, &review); err != nil {
			return failure("asking "+c.Server()+" for this user's permissions", err)
		}
		if !review.Status.Allowed {
			lacking = append(lacking, p.String())
		}
	}
	if len(lacking) > 0 {
		return schema.KubernetesForbidden.Reason("in the namespace %s, this user may not: %s",
			c.Namespace, strings.Join(lacking, ", ")).
			Try("bind the role in deploy/role.yaml, which docs/kubernetes.md describes")
	}
	return nil
}

// exec runs `thesis pod ARGS` in a pod.
func (c *Cluster) exec(ctx context.Context, pod string, stdin io.Reader, stdout io.Writer, args ...string) error {
	req := c.core(http.MethodPost, "pods").Name(pod).SubResource("exec").Param("container", container).
		Param("stdin", fmt.Sprint(stdin != nil)).Param("stdout", "true").Param("stderr", "true")
	for _, arg := range append([]string{"thesis", "pod"}, args...) {
		req.Param("command", arg)
	}
	websocket, err1 := remotecommand.NewWebSocketExecutor(c.config, http.MethodGet, req.URL().String())
	spdy, err2 := remotecommand.NewSPDYExecutor(c.config, http.MethodPost, req.URL())
	either, err3 := remotecommand.NewFallbackExecutor(websocket, spdy, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
	if err := errors.Join(err1, err2, err3); err != nil {
		return err
	}
	stderr := child.Buffer{Limit: 4 << 10}
	// A stream that is cancelled may still be writing when this returns.
	out, errOut := &closableWriter{w: stdout}, &closableWriter{w: &stderr}
	err := either.StreamWithContext(ctx, remotecommand.StreamOptions{Stdin: stdin, Stdout: out, Stderr: errOut})
	out.close()
	errOut.close()
	if said := strings.TrimSpace(string(stderr.Bytes())); err != nil && said != "" {
		return fmt.Errorf("%w: %s", err, said)
	}
	return err
}

// closableWriter passes writes on until it is closed.
type closableWriter struct {
	mu sync.Mutex
	w  io.Writer
}

func (g *closableWriter) Write(p []byte) (int, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.w.Write(p)
}

func (g *closableWriter) close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.w = io.Discard
}
