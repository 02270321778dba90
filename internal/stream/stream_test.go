package stream

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"
)

func TestAStoppedReaderFinishesTheRecordAndNoMore(t *testing.T) {
	src, stop := strings.NewReader("rest\nnext\n"), make(chan struct{})
	close(stop)
	var got []byte
	r := NewReader(src, stop)
	r.MidRecord = func() bool { return !strings.HasSuffix(string(got), "\n") }
	for buf := make([]byte, 64); ; {
		n, err := r.Read(buf)
		if got = append(got, buf[:n]...); errors.Is(err, ErrStopped) {
			break
		}
	}
	if string(got) != "rest\n" || src.Len() != len("next\n") {
		t.Errorf("read %q, and left %d bytes", got, src.Len())
	}
}

func TestWhatABlockedReadTakesLaterIsNotLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, feed := io.Pipe()
		stop := make(chan struct{})
		r := NewReader(src, stop)
		go func() {
			synctest.Wait()
			close(stop)
		}()
		if _, err := r.Read(make([]byte, 64)); !errors.Is(err, ErrStopped) {
			t.Fatalf("got %v", err)
		}
		io.WriteString(feed, "late")
		if synctest.Wait(); string(r.Leftover()) != "late" {
			t.Error("the late bytes are gone")
		}
	})
}

func TestABlockedWriteGivesWayToAStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		unread, dst := io.Pipe()
		defer unread.Close()
		stop, cancel := context.WithCancel(t.Context())
		cancel()
		w := NewWriter(stop, dst)
		for range 2 {
			if _, err := w.Write([]byte("x")); !errors.Is(err, context.Canceled) {
				t.Errorf("got %v", err)
			}
		}
	})
}
