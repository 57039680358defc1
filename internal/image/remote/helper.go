package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/docker/docker-credential-helpers/credentials"
	"github.com/google/go-containerregistry/pkg/authn"

	"github.com/thesis/thesis/internal/text"
)

const (
	// helperTimeout leaves time to unlock a key ring.
	helperTimeout = 30 * time.Second
	// tokenUser is the user's name by which a helper says that its secret is an identity token.
	tokenUser = "<token>"
)

// askHelper runs one of Docker's credential helpers. Docker's own code for that cannot be cancelled, and puts what
// the helper printed in its errors.
func askHelper(ctx context.Context, helper, server string, timeout time.Duration) (Login, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	program := "docker-credential-" + helper
	cmd := exec.CommandContext(ctx, program, "get")
	cmd.Stdin, cmd.WaitDelay = strings.NewReader(server), 100*time.Millisecond
	printed, err := cmd.Output()
	var stored credentials.Credentials
	var problem string
	switch {
	case credentials.IsErrCredentialsNotFoundMessage(string(printed)):
		return Login{}, nil
	case ctx.Err() != nil:
		problem = fmt.Sprintf("gave no answer in %s", timeout)
	case errors.Is(err, exec.ErrNotFound):
		problem = "is not on PATH"
	// A helper may leave an agent behind, which holds its output open.
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		problem = "failed: " + err.Error()
	case json.Unmarshal(printed, &stored) != nil:
		problem = "gave an answer that is not JSON"
	case stored.Username == tokenUser:
		return Login{Account: authn.AuthConfig{IdentityToken: stored.Secret}, Source: program}, nil
	default:
		account := authn.AuthConfig{Username: stored.Username, Password: stored.Secret}
		return Login{Account: account, Source: program}, nil
	}
	return Login{}, errors.New(text.OneLine("the credential helper " + program + " " + problem))
}
