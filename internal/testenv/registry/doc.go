// Package registry gives a test a real registry, docker-registry, on the loopback of a private engine's network.
package registry
