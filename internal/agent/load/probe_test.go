package load

import (
	"context"
	"encoding/json"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/schema"
)

// failing is nodes that give an error to what is named "NODE REQUEST", until a time.
type failing struct {
	client.Options
	errors map[string]string
	until  time.Time
}

func (*failing) Remedies() []client.Remedy {
	return []client.Remedy{
		client.Permanent.Remedy(client.OwnError+"never", "change it"),
		client.MayClear.Remedy("denied", "grant it"),
		client.OfFollower.Remedy("replica", "add the primary"),
	}
}

func (*failing) Roles() client.Roles { return client.OwnRoles }

func (f *failing) Open(e client.Endpoint) (client.Client, error) {
	return failingNode{f, e.Address[:2]}, nil
}

type failingNode struct {
	*failing
	name string
}

func (n failingNode) answer(request string) error {
	if said := n.errors[n.name+" "+request]; said != "" && time.Now().Before(n.until) {
		return errors.New(said)
	}
	return nil
}

func (failingNode) Close() {}

func (n failingNode) Setup(context.Context) error { return n.answer("setup") }

func (n failingNode) Role(context.Context) (string, error) {
	if n.name == "n3" {
		return client.Leader, n.answer("role")
	}
	return client.Follower, n.answer("role")
}

func (n failingNode) Do(_ context.Context, req workload.Request) client.Reply {
	if err := n.answer(req.F); err != nil {
		return client.Refused(err)
	}
	return client.Succeeded(json.RawMessage("[]"))
}

func failingLoad(t *testing.T, route string, errors map[string]string, lasting time.Duration) *Load {
	l := new(nodes).load(t, route)
	l.options = &failing{errors: errors, until: time.Now().Add(lasting)}
	return l
}

func TestABootNamesItsErrorAndWaitsOnlyForOneThatCanClear(t *testing.T) {
	const boot = 20 * time.Second
	type said = map[string]string
	for name, c := range map[string]struct {
		route   string
		errors  said
		lasting time.Duration
		// code is empty if the boot succeeds.
		code                schema.Code
		node, message, hint string
	}{
		"a permanent error": {"", said{"n1 read": "denied", "n2 read": "never"}, time.Hour,
			schema.ConfigInvalid, "n2", "n2 did not serve a read (never)", "change it"},
		"one that does not last": {errors: said{"n2 read": "never"}, lasting: 2 * time.Second},
		"one at a node that is unused": {
			route: client.RouteLeader, errors: said{"n2 read": "never"}, lasting: time.Hour},
		"one to a write that another node takes later": {
			errors: said{"n1 add": "never", "n2 add": "replica", "n3 add": "replica"}, lasting: 10 * time.Second},
		"one to every write": {"", said{"n1 add": "never", "n2 add": "never", "n3 add": "never"}, time.Hour,
			schema.ConfigInvalid, "n1", "n1 did not serve an add (never), nor did any other node", "change it"},
		"an error that clears late": {errors: said{"n2 read": "denied"}, lasting: 19 * time.Second},
		"one that does not": {"", said{"n2 read": "denied to sesame"}, time.Hour,
			schema.WorldNotReady, "n2", "n2 did not serve a read (denied to [P])", "grant it"},
		"a follower's refusal": {"", said{"n1 add": "replica", "n2 add": "replica", "n3 add": "denied"}, time.Hour,
			schema.WorldNotReady, "n3",
			"n3 did not serve an add (denied), nor did any other node (n1, n2: replica)", "grant it"},
		"and of a setup": {"", said{"n1 setup": "replica", "n2 setup": "never", "n3 setup": "replica"}, time.Hour,
			schema.ConfigInvalid, "n2",
			"n2 did not accept the setup (never), nor did any other node (n1, n3: replica)", "change it"},
		"the leader's role query": {client.RouteLeader, said{"n3 role": "denied"}, time.Hour,
			schema.WorldNotReady, "n1", "n1 did not serve a read (not sent: no node says that it is the leader; " +
				"asked for their roles, n3: the role query failed: denied)", "grant it"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), boot)
				defer cancel()
				began := time.Now()
				err := failingLoad(t, c.route, c.errors, c.lasting).AwaitReady(ctx)
				if c.code == "" {
					require.NoError(t, err)
					return
				}
				assert.Equal(t, c.code.Reason("%s", c.message).At(c.node).Try("%s", c.hint), err)
				takes := map[schema.Code]time.Duration{schema.ConfigInvalid: permanentAfter, schema.WorldNotReady: boot}
				assert.Equal(t, takes[c.code], time.Since(began))
			})
		})
	}
}

func TestNoErrorIsPermanentAfterAFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		assert.Nil(t, failingLoad(t, "", map[string]string{"n2 read": "never"}, time.Minute).AwaitServing(t.Context()))
	})
}

func TestRoleErrorsAreKeptUntilTheNodeAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, all := failingLoad(t, "", map[string]string{"n2 role": "denied"}, time.Second), []string{"n1", "n2", "n3"}
		require.Equal(t, Silent, l.Roles(t.Context(), all)["n2"])
		assert.Equal(t, schema.FaultNoTarget.Reason("n2: the role query failed: denied").Try("grant it"),
			l.RoleErrors(all))
		time.Sleep(time.Second)
		l.Roles(t.Context(), all)
		assert.NoError(t, l.RoleErrors(all))
	})
}
