// Package examples holds the ready projects that `thesis init --example` writes.
package examples

import "embed"

// FS has a folder for each example.
//
//go:embed all:*/*
var FS embed.FS
