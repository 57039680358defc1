//go:build calibrate

package embedded

import (
	"os"
	"testing"
)

const storeFaults = `worlds: 1, duration: 5s, faults: ['clock.jump(all, by=1h)@200ms..1500ms',
  'disk.power(all)@500ms..600ms', 'proc.pause(all)@2s..2200ms', 'disk.power(all)@3s..3100ms',
  'proc.restart(all)@4s..4100ms']`

// TestCalibrateImages asks of the zoo, from an image, the verdicts that TestZoo asks of the program.
// WORLDS replaces the number of worlds in each profile.
func TestCalibrateImages(t *testing.T) {
	worlds := os.Getenv("WORLDS")
	for _, e := range zoo(t) {
		t.Run(e.name, func(t *testing.T) {
			for _, user := range ordinaryImageUsers {
				t.Run(string(user), func(t *testing.T) { e.requireVerdictsFromAnImage(t, user, worlds) })
			}
		})
	}
	for name, test := range map[string]func(*testing.T, imageUser){
		"gauges":   func(t *testing.T, user imageUser) { requireEveryKindIsSeenFromInsideAnImage(t, user) },
		"postgres": func(t *testing.T, user imageUser) { postgresStore.requireKeepsItsWrites(t, user, storeFaults) },
		"redis":    func(t *testing.T, user imageUser) { redisStore.requireKeepsItsWrites(t, user, storeFaults) },
	} {
		t.Run(name, func(t *testing.T) {
			for _, user := range everyImageUser {
				t.Run(string(user), func(t *testing.T) { test(t, user) })
			}
		})
	}
}
