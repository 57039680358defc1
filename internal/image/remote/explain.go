package remote

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/distribution/reference"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/opencontainers/go-digest"

	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/schema"
)

const pushAgain = "pull again; if it stays so, push the image again, or look at any proxy on the way"

func (r *repository) registry() string { return reference.Domain(r.name) }

func notAnImage(format string, args ...any) schema.Reason {
	return schema.ImageUnavailable.Reason("it is not an image that can be run: "+format, args...).
		Try("check that the name is that of a container image")
}

func (r *repository) checkDigest(what string, wanted, got digest.Digest) error {
	if got == wanted {
		return nil
	}
	return schema.ImageInvalid.Reason("wrong digest: for the %s %s, %s sent bytes with the digest %s",
		what, wanted, r.registry(), got).Try(pushAgain)
}

// explain words a failed request. It never quotes a URL, which may be signed, or a body, which may hold a token.
func (r *repository) explain(err error) schema.Reason {
	if why, ok := errors.AsType[schema.Reason](err); ok {
		return why
	}
	failed := func(cause any) schema.Reason {
		return schema.ImageUnavailable.Reason("the registry %s failed: %v", r.registry(), cause).
			Try("check the registry's address, the network and HTTPS_PROXY, and run again")
	}
	if busy, ok := errors.AsType[busyError](err); ok && busy.status == http.StatusTooManyRequests {
		return failed(busy).Try("run again later, or raise the limit with: docker login %s", r.registry())
	} else if ok {
		return failed(busy).Try("run again later")
	}
	if silent, ok := errors.AsType[silentError](err); ok {
		return failed(silent)
	}
	if refusal, ok := errors.AsType[*transport.Error](err); ok {
		if refusal.StatusCode == http.StatusUnauthorized || refusal.StatusCode == http.StatusForbidden {
			return r.refusedLogin(refusal)
		}
		return failed("it answered " + r.describe(refusal))
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return failed(text.OneLine(untrusted.Err.Error())).
			Try("put its authority's certificate in /etc/docker/certs.d/%s/ca.crt, or name it in SSL_CERT_FILE",
				r.registry())
	}
	if errors.Is(err, errPlainHTTP) || r.network.loopback == "" && errors.Is(err, http.ErrSchemeMismatch) {
		return failed(errPlainHTTP).Try("serve it with TLS, or forward a port of 127.0.0.1 to it")
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return failed("the connection was cut")
	}
	for {
		request, ok := errors.AsType[*url.Error](err)
		if !ok {
			break
		}
		err = request.Err
	}
	cause, _, _ := strings.Cut(err.Error(), ":\n")
	return failed(r.quote(cause))
}

func (r *repository) refusedLogin(refusal *transport.Error) schema.Reason {
	how := "and no login for it is stored"
	if r.login.Found() {
		how = "to the login from " + r.login.Source
	} else if r.loginErr != nil {
		how = "and " + r.loginErr.Error()
	}
	return schema.ImageUnavailable.Reason("the registry %s denied access (%s), %s",
		r.registry(), r.describe(refusal), how).
		Try("log in with `docker login %s`, and check the image's name", r.registry())
}

// describe gives the status of an answer, and the first of its errors.
func (r *repository) describe(refusal *transport.Error) string {
	status := fmt.Sprint(refusal.StatusCode, " ", http.StatusText(refusal.StatusCode))
	if len(refusal.Errors) == 0 || refusal.Errors[0].Message == "" {
		return status
	}
	return status + ": " + r.quote(refusal.Errors[0].Message)
}

// quote makes another's words fit for a message. A server may echo what it was sent.
func (r *repository) quote(words string) string {
	for _, secret := range r.login.secrets() {
		words = strings.ReplaceAll(words, secret, "...")
	}
	words = regexp.MustCompile(`(\bBearer |\?)[^\s"]+`).ReplaceAllString(words, "$1...")
	return text.Clip(text.OneLine(words), 200)
}
