// Package embedded runs each service as a host program, in namespaces of its
// own, on a read-only view of the host's system folders and the project. All
// that it writes is on a tmpfs that only the agent's mount namespace holds, so
// nothing outlives the agent.
package embedded
