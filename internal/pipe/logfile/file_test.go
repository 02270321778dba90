package logfile

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestALargeFileIsReadAgainOnlyOnceItHasBeenTouched(t *testing.T) {
	path := filepath.Join(t.TempDir(), "large")
	if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, trustAbove+1)); err != nil {
		t.Fatal(err)
	}
	info, err := os.Stat(path)
	if err != nil {
		t.Fatal(err)
	}
	var zeros Sum
	_, _ = zeros.Write(make([]byte, edgeBytes))
	prefix := zeros.Prefix(info)
	prefix.Length = info.Size() // so its CRC is wrong, which only a full read shows
	file, err := Open(path, prefix)
	if err != nil {
		t.Fatal(err)
	}
	file.Close()
	prefix.Modified = prefix.Modified.Add(-1)
	if _, err := Open(path, prefix); err == nil {
		t.Error("a file with another time was trusted")
	}
}
