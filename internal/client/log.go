package client

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// logger passes on kgo's account of what it does. The debug level stays off:
// it prints a line a request, and the steps of authentication.
type logger func(line string)

func (logger) Level() kgo.LogLevel { return kgo.LogLevelInfo }

func (l logger) Log(_ kgo.LogLevel, msg string, keyvals ...any) {
	if strings.Contains(msg, "metadata update triggered") {
		return // answered from the snapshot, so it tells nothing of the cluster
	}
	line := []byte(msg)
	for i := 0; i+1 < len(keyvals); i += 2 {
		value := keyvals[i+1]
		if err, ok := value.(error); ok {
			value = discreetly(err)
		}
		line = fmt.Appendf(line, " %v=%v", keyvals[i], value)
	}
	l(string(line))
}

// scramSignatures matches where kgo's SCRAM quotes the signature it expected,
// against which passwords could be guessed.
var scramSignatures = regexp.MustCompile(`(server signature mismatch); got .*`)

// discreetly returns the text of err without what could give a secret away. A
// broker's reason for refusing a login is left out, as it may quote the login.
func discreetly(err error) string {
	if errors.Is(err, kerr.SaslAuthenticationFailed) {
		return kerr.SaslAuthenticationFailed.Message
	}
	return scramSignatures.ReplaceAllString(err.Error(), "$1")
}

var notVersion = regexp.MustCompile(`[^a-zA-Z0-9.]+`)

// softwareVersion reduces a version to the characters that brokers accept.
func softwareVersion(version string) string {
	return cmp.Or(strings.Trim(notVersion.ReplaceAllString(version, "-"), "-."), "unknown")
}
