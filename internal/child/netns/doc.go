// Package netns makes and enters the Linux namespaces of a world.
package netns
