// Package docker runs a world's services as containers. The agent is in a container
// too, which shares the pid namespace of the engine's host.
//
// A container gets a new network namespace at each start, so each service joins
// that of an anchor: a container that only waits, and which the fabric plugs into.
package docker
