// Package registry gives a test a real registry, docker-registry, on its own loopback or on that of a private engine.
package registry
