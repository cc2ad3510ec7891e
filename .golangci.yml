version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    misspell:
      # The cause id is spelled as the protocol's notification is.
      ignore-rules: [cancelled]
  exclusions:
    presets: [std-error-handling]
    paths: [node_modules]
    rules:
      # The scenario tables read as a script only without a package prefix.
      - path: _test\.go
        text: dot.imports
      # Their harness closes every body in t.Cleanup.
      - path: internal/record/.*_test\.go
        linters: [bodyclose]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
