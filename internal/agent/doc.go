// Package agent is the agent: the process that lives one world, inside the
// world's own network, and stamps all of it on one clock.
package agent
