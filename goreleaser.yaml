# goreleaser release --snapshot --clean -f goreleaser.yaml
version: 2
project_name: ksteady

builds:
  - env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X ksteady/cmd.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [LICENSE, README.md, CHANGELOG.md, docs/*, completions/*, man/*]

nfpms:
  - formats: [deb, rpm]
    description: Produce to, consume from and watch Kafka, through broker restarts
    maintainer: The ksteady maintainers
    license: Apache-2.0
    section: net
    contents:
      - { src: man/*.1, dst: /usr/share/man/man1/ }
      - { src: completions/ksteady.bash, dst: /usr/share/bash-completion/completions/ksteady }
      - { src: completions/ksteady.fish, dst: /usr/share/fish/vendor_completions.d/ksteady.fish }
      - { src: completions/_ksteady, dst: /usr/share/zsh/vendor-completions/_ksteady, packager: deb }
      - { src: completions/_ksteady, dst: /usr/share/zsh/site-functions/_ksteady, packager: rpm }
      - { src: completions/ksteady.ps1, dst: /usr/share/ksteady/ksteady.ps1 }
      - { src: README.md, dst: /usr/share/doc/ksteady/README.md }
      - { src: docs/*, dst: /usr/share/doc/ksteady/docs/ }
      - { src: LICENSE, dst: /usr/share/doc/ksteady/copyright, packager: deb }
      - { src: LICENSE, dst: /usr/share/licenses/ksteady/LICENSE, packager: rpm }

checksum:
  name_template: checksums.txt

# The project has no public home to publish to.
release:
  disable: true
changelog:
  disable: true
