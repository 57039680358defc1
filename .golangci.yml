version: "2"
run:
  timeout: 15m
  build-tags: [bench, calibrate]
  allow-parallel-runners: true
linters:
  enable: [bodyclose, copyloopvar, errorlint, misspell, nolintlint, unconvert, usetesting, wastedassign]
  settings:
    errcheck:
      # A write to the terminal has nowhere to report its failure.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
  exclusions:
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
