// Package backendtest is the conformance suite: one set of tests that every
// backend must pass, run from inside the place where its agent would be.
package backendtest
