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
            - pkg: github.com/charmbracelet/lipgloss
              desc: only internal/render styles output
            - pkg: github.com/mattn/go-isatty
              desc: only internal/render asks what a stream is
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

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
