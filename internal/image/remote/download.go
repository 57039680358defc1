package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/thesis/thesis/internal/image/progress"
	"github.com/thesis/thesis/pkg/schema"
)

// get asks once for a path under the repository.
func (r *repository) get(ctx context.Context, path string, header http.Header) (*http.Response, error) {
	ctx = context.WithValue(ctx, contentKey{}, true)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.base.JoinPath(path).String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header = header
	reply, err := r.client.Do(request)
	if err != nil {
		return nil, err
	}
	if err := transport.CheckError(reply, http.StatusOK, http.StatusPartialContent); err != nil {
		_ = reply.Body.Close()
		return nil, err
	}
	return reply, nil
}

// download reads a blob, and after a cut goes on from where it was. It gives the last byte only once the digest
// has been checked, so a reader that stops at the end of what it expects is told too. Close may interrupt a Read.
type download struct {
	ctx    context.Context
	cancel context.CancelFunc
	repo   *repository
	blob   oci.Descriptor
	meter  *progress.Meter
	// advance is told how many bytes have come.
	advance func(int64)

	body  io.ReadCloser
	sum   digest.Digester
	got   int64
	tries attempts
	err   error
}

func (r *repository) download(ctx context.Context, blob oci.Descriptor, meter *progress.Meter) *download {
	ctx, cancel := context.WithCancel(ctx)
	return &download{
		ctx: ctx, cancel: cancel, repo: r, blob: blob, meter: meter, advance: func(int64) {},
		sum: digest.SHA256.Digester(), tries: attempts{repo: r, meter: meter},
	}
}

func (d *download) Read(p []byte) (int, error) {
	for d.err == nil {
		n, err := d.readOnce(p[:min(int64(len(p)), d.blob.Size-d.got)])
		if n > 0 {
			_, _ = d.sum.Hash().Write(p[:n])
			d.got, d.tries = d.got+int64(n), attempts{repo: d.repo, meter: d.meter}
			d.advance(d.got)
		}
		if d.got == d.blob.Size {
			d.hangUp()
			if d.err = d.repo.checkDigest("blob", d.blob.Digest, d.sum.Digest()); d.err != nil {
				return 0, d.err
			}
			d.err = io.EOF
			return n, nil
		}
		if err != nil {
			d.hangUp()
			d.err = d.tries.again(d.ctx, err)
		}
		if n > 0 || err == nil {
			return n, nil
		}
	}
	return 0, d.err
}

func (d *download) readOnce(p []byte) (int, error) {
	if d.body == nil {
		if err := d.open(); err != nil {
			return 0, err
		}
	}
	return d.body.Read(p)
}

func (d *download) open() error {
	header := http.Header{}
	if d.got > 0 {
		header.Set("Range", fmt.Sprintf("bytes=%d-", d.got))
	}
	reply, err := d.repo.get(d.ctx, "blobs/"+d.blob.Digest.String(), header) //nolint:bodyclose // hangUp does.
	if refusal, ok := errors.AsType[*transport.Error](err); ok && refusal.StatusCode == http.StatusNotFound {
		return schema.ImageUnavailable.Reason("%s lacks its blob %s", d.repo.registry(), d.blob.Digest).Try(pushAgain)
	} else if err != nil {
		return err
	}
	d.body = reply.Body
	if reply.StatusCode == http.StatusPartialContent {
		if !strings.HasPrefix(reply.Header.Get("Content-Range"), fmt.Sprintf("bytes %d-", d.got)) {
			return errors.New("it sent another part of a blob than was asked for")
		}
		return nil
	}
	if reply.ContentLength >= 0 && reply.ContentLength != d.blob.Size {
		return schema.ImageInvalid.Reason("the blob with the digest %s is damaged: %s has %d bytes of it, not %d",
			d.blob.Digest, d.repo.registry(), reply.ContentLength, d.blob.Size).Try(pushAgain)
	}
	// A server that knows no ranges starts again.
	_, err = io.CopyN(io.Discard, d.body, d.got)
	return err
}

func (d *download) hangUp() {
	if d.body != nil {
		_ = d.body.Close()
		d.body = nil
	}
}

func (d *download) Close() error {
	d.cancel()
	return nil
}
