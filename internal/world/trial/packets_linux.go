package trial

import (
	"context"
	"errors"
	"net/netip"
	"time"

	"github.com/thesis/thesis/internal/world/fabric"
	"github.com/thesis/thesis/internal/world/netns"
)

func packets(ctx context.Context, _ Opener) error {
	sw, err := fabric.New()
	if err != nil {
		return err
	}
	defer sw.Close()
	for name, address := range map[string]string{"a": "10.0.0.2/24", "b": "10.0.0.3/24"} {
		ns, err := netns.New()
		if err != nil {
			return err
		}
		defer ns.Close()
		if err := sw.Plug(ns, fabric.Host{Name: name, Addresses: []netip.Prefix{netip.MustParsePrefix(address)}}); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	link := fabric.Link{From: "a", To: "b"}
	before, err := sw.Probe(ctx, link)
	if err != nil {
		return err
	}
	sw.Cut([]fabric.Link{link})
	after, err := sw.Probe(ctx, link)
	if err == nil && (!before || after) {
		return errors.New("cutting a link made no difference")
	}
	return err
}
