// Package logfile copies what a service writes to files into its log, so that
// the oracles and the bundle have it as they have its output.
package logfile
