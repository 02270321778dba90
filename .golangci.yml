version: "2"

run:
  tests: true
  build-tags: [kafka]

linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - gocritic
    - misspell
    - revive
    - unconvert
    - unparam

  settings:
    depguard:
      rules:
        flags-stay-in-cmd:
          files: ["**/internal/**"]
          deny:
            - pkg: github.com/spf13/cobra
              desc: only cmd knows the command line
            - pkg: github.com/spf13/pflag
              desc: only cmd knows the command line
        terminal-stays-in-render:
          files: ["$all", "!**/internal/render/**"]
          deny:
            - pkg: charm.land/lipgloss/v2
              desc: only internal/render styles output
            - pkg: github.com/mattn/go-isatty
              desc: only internal/render asks what a stream is
        # Imports run one way. CONTRIBUTING.md draws the order that these rules enforce.
        nothing-imports-cmd:
          files: ["**/internal/**", "!**/internal/client/clienttest/*", "!$test"]
          deny:
            - pkg: ksteady/cmd
              desc: cmd and test are on top
            - pkg: ksteady/test
              desc: cmd and test are on top
        leaves:
          files: ["**/internal/topology/*", "**/internal/hint/*", "**/internal/stream/*", "**/internal/record/*", "**/internal/text/*", "**/internal/timeparse/*", "**/internal/sandbox/*", "**/internal/client/flow/*", "!$test"]
          list-mode: lax
          deny:
            - pkg: ksteady/internal
              desc: this package is at the bottom
        route:
          files: ["**/internal/route/*", "!$test"]
          list-mode: lax
          allow:
            - ksteady/internal/hint
          deny:
            - pkg: ksteady/internal
              desc: route is below all that connects
        event:
          files: ["**/internal/event/*", "!$test"]
          list-mode: lax
          allow:
            - ksteady/internal/topology
          deny:
            - pkg: ksteady/internal
              desc: event is below all that publishes
        metadata:
          files: ["**/internal/metadata/*", "!$test"]
          list-mode: lax
          allow:
            - ksteady/internal/event
            - ksteady/internal/topology
          deny:
            - pkg: ksteady/internal
              desc: metadata is below client
        fault:
          files: ["**/internal/client/fault/*", "!$test"]
          list-mode: lax
          allow:
            - ksteady/internal/event
            - ksteady/internal/hint
            - ksteady/internal/metadata
            - ksteady/internal/route
            - ksteady/internal/topology
          deny:
            - pkg: ksteady/internal
              desc: fault is below the rest of client
        below-client:
          files: ["**/internal/client/wire/*", "**/internal/client/diagnose/*", "!$test"]
          list-mode: lax
          allow:
            - ksteady/internal/client/fault
            - ksteady/internal/client/flow
            - ksteady/internal/config/certs
            - ksteady/internal/event
            - ksteady/internal/hint
            - ksteady/internal/metadata
            - ksteady/internal/route
            - ksteady/internal/topology
          deny:
            - pkg: ksteady/internal
              desc: wire and diagnose are below client
        client:
          files: ["**/internal/client/*.go", "!$test"]
          list-mode: lax
          allow:
            - ksteady/internal/client/diagnose
            - ksteady/internal/client/fault
            - ksteady/internal/client/flow
            - ksteady/internal/client/wire
            - ksteady/internal/event
            - ksteady/internal/hint
            - ksteady/internal/metadata
            - ksteady/internal/route
            - ksteady/internal/topology
          deny:
            - pkg: ksteady/internal
              desc: client knows none of its users
        on-client:
          files: ["**/internal/client/produce/*", "**/internal/client/consume/*", "**/internal/client/fetch/*", "**/internal/client/inspect/*", "**/internal/shell/*", "!$test"]
          list-mode: lax
          allow:
            - ksteady/internal/client
            - ksteady/internal/event
            - ksteady/internal/hint
            - ksteady/internal/metadata
            - ksteady/internal/record
            - ksteady/internal/timeparse
            - ksteady/internal/stream
            - ksteady/internal/topology
          deny:
            - pkg: ksteady/internal
              desc: the core knows no pipe, settings or screens
        beside-pipe:
          files: ["**/internal/watch/**", "**/internal/lag/*", "**/internal/seek/*", "**/internal/roll/**", "!$test"]
          deny:
            - pkg: ksteady/internal/pipe
              desc: these are applications on the core, beside the pipe
        no-broker:
          files: ["**/internal/health/**", "**/internal/record/**", "**/internal/cell/*", "**/internal/coordinator/*", "**/internal/schema/**", "**/internal/config/**", "**/internal/render/**", "**/internal/format/*", "**/internal/filter/*", "**/internal/jq/*", "**/internal/pipe/logfile/*", "**/internal/pipe/failed/*", "**/internal/browse/view/*", "!$test"]
          deny:
            - pkg: ksteady/internal/browse$
              desc: this package talks to no broker
            - pkg: ksteady/internal/client
              desc: this package talks to no broker
            - pkg: ksteady/internal/pipe
              desc: this package talks to no broker
            - pkg: ksteady/internal/demo
              desc: this package talks to no broker
            - pkg: ksteady/internal/sandbox
              desc: this package talks to no broker
        only-cmd-renders:
          files: ["**/internal/**", "!**/internal/render/**", "!**/internal/client/clienttest/*", "!$test"]
          deny:
            - pkg: ksteady/internal/render
              desc: only cmd puts things on a screen
    errcheck:
      exclude-functions: [io.WriteString] # as fmt.Fprint is
    revive:
      rules:
        - name: blank-imports
        - name: context-as-argument
          arguments:
            - allowTypesBefore: "*testing.T,*testing.B,testing.TB"
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: error-strings
        - name: errorf
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: time-equal
        - name: time-naming
        - name: unreachable-code
        - name: var-declaration
        - name: var-naming
        - name: waitgroup-by-value

  exclusions:
    # Unchecked Close, Flush, Fprint and os.Remove.
    presets: [std-error-handling]
    rules:
      # A function literal in a table of tests has the table's signature.
      - linters: [unparam]
        path: _test\.go
        text: '\$\d+ - result'

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
