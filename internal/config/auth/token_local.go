package auth

import (
	"cmp"
	"context"
	"errors"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"ksteady/internal/config/secret"

	"ksteady/internal/text"
)

func (s Source) readToken(context.Context) (token, error) {
	text, err := s.read("token")
	if err != nil {
		return token{}, err
	}
	return parseToken(text.Reveal())
}

// read returns the text of a source that is FromText or FromFile. what names it in errors.
func (s Source) read(what string) (secret.Text, error) {
	if s.Kind != FromFile {
		return s.Text, nil
	}
	text, err := secret.FromFile(s.Text.Reveal())
	if err != nil {
		// Whatever rotates the file may be half way through.
		return "", retriable("check the path of the "+what+" file, and whatever writes it", "no %s: %v", what, err)
	}
	return secret.Text(strings.TrimSpace(text.Reveal())), nil
}

// runForToken shows neither the command nor its stderr: both may hold secrets.
func runForToken(ctx context.Context, command string) (token, error) {
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", command)
	if runtime.GOOS == "windows" {
		cmd = exec.CommandContext(ctx, "cmd", "/C", command)
	}
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return parseToken(text.Of(out))
	}
	const fix = "run it by hand to see why; its output is not shown here"
	const notExecutable, notFound = 126, 127
	if code := cmd.ProcessState.ExitCode(); code == notExecutable || code == notFound {
		return token{}, permanent(fix, "the token command cannot be run: %v", err)
	}
	return token{}, retriable(fix, "the token command failed: %v", err)
}

// parseToken reads a bare token, or the JSON answer of a token endpoint. That may
// have been saved long ago, so a JWT's own expiry takes precedence.
func parseToken(text string) (token, error) {
	text = strings.TrimSpace(text)
	t := token{text: secret.Text(strings.TrimPrefix(text, "Bearer "))}
	if strings.HasPrefix(text, "{") {
		t = parseAnswer(text).token
	}
	if !isBearerToken(t.text.Reveal()) {
		return token{}, permanent("give the token alone, or JSON with an access_token", "what was given is not a token")
	}
	t.expires = cmp.Or(expiryOf(t.text.Reveal()), t.expires)
	return t, nil
}
