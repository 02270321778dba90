package logfile

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestALogThatIsTruncatedBeforeItsFirstReadIsFoundInItsCopy(t *testing.T) {
	log := &Log{Path: filepath.Join(t.TempDir(), "app.log"), OnLost: func(err error) { t.Error(err) }}
	defer log.Close()
	at, err := log.Start()
	if err = errors.Join(err, os.WriteFile(log.Path, []byte("old\n"), 0o600)); err != nil {
		t.Fatal(err)
	}
	_, _, err = log.Open(t.Context(), at)
	if err = errors.Join(err, os.WriteFile(log.Path+".1", []byte("old\n"), 0o600), os.WriteFile(log.Path, []byte("new\n"), 0o600)); err != nil {
		t.Fatal(err)
	}

	text := make([]byte, 100)
	n, err := log.Read(t.Context(), text)
	if _, changed := errors.AsType[*ChangedError](err); !changed {
		t.Fatalf("read %q, %v; want a ChangedError", text[:n], err)
	}
	if _, _, err = log.Open(t.Context(), at); err != nil {
		t.Fatal(err)
	}
	if n, err = log.Read(t.Context(), text); err != nil || string(text[:n]) != "old\n" {
		t.Errorf("read %q, %v; want the copy", text[:n], err)
	}
}
