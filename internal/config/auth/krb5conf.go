package auth

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	krbconfig "github.com/jcmturner/gokrb5/v8/config"

	"ksteady/internal/config/secret"
	"ksteady/internal/hint"

	"ksteady/internal/text"
)

// krb5Conf gathers the lines of each section. gokrb5 reads one file, follows no
// includes, and keeps only the last of two sections with one name.
type krb5Conf struct {
	sections map[string][]string
	read     []string
}

func loadKrb5Conf(named string) (*krbconfig.Config, error) {
	const fix = "name the realm's krb5.conf in KRB5_CONFIG"
	c := krb5Conf{sections: make(map[string][]string)}
	var missing error
	for _, path := range filepath.SplitList(cmp.Or(named, os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf")) {
		missing = cmp.Or(missing, c.add(path))
	}
	if len(c.read) == 0 {
		return nil, hint.With(missing, fix)
	}
	// For Kerberos the first value of a default wins, and for gokrb5 the last.
	slices.Reverse(c.sections["[libdefaults]"])
	var text []string
	for _, name := range []string{"[libdefaults]", "[realms]", "[domain_realm]"} {
		text = append(append(text, name), c.sections[name]...)
	}
	conf, err := krbconfig.NewFromString(strings.Join(text, "\n"))
	if _, harmless := errors.AsType[krbconfig.UnsupportedDirective](err); err != nil && !harmless {
		return nil, hint.With(fmt.Errorf("%s: %w", c.read[0], err), fix)
	}
	return conf, nil
}

func (c *krb5Conf) add(path string) error {
	data, err := secret.ReadFile(path)
	if err != nil || slices.Contains(c.read, path) {
		return err
	}
	c.read = append(c.read, path)
	krb5Include := regexp.MustCompile(`^include(dir)?\s+(.+)`)
	section := ""
	for line := range strings.Lines(text.Of(data)) {
		line = strings.TrimSpace(line)
		switch include := krb5Include.FindStringSubmatch(line); {
		case include != nil:
			c.include(include[2], include[1] != "")
		case strings.HasPrefix(line, "["):
			section = line
		case strings.HasPrefix(line, "dns_canonicalize_hostname"):
			// gokrb5 never acts on it, and rejects Red Hat's value, fallback.
		default:
			c.sections[section] = append(c.sections[section], line)
		}
	}
	return nil
}

// include passes over what it cannot read, which is most often meant for root.
func (c *krb5Conf) include(path string, folder bool) {
	if !folder {
		_ = c.add(path)
		return
	}
	krb5Part := regexp.MustCompile(`^([\w-]+|[^.].*\.conf)$`)
	files, _ := os.ReadDir(path)
	for _, file := range files {
		if krb5Part.MatchString(file.Name()) {
			_ = c.add(filepath.Join(path, file.Name()))
		}
	}
}
