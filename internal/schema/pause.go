package schema

import (
	"net/http"
	"strconv"
	"sync/atomic"
	"time"
)

// defaultPause is for a server that has had too many requests, and does not say for how long.
const defaultPause = time.Second

// pausing obeys one server's Retry-After. Until that has passed, it sends nothing
// and repeats the server's refusal.
type pausing struct {
	http.RoundTripper
	last atomic.Pointer[pause]
}

type pause struct {
	status int
	until  time.Time
}

func (p *pausing) RoundTrip(req *http.Request) (*http.Response, error) {
	if last := p.last.Load(); last != nil && time.Now().Before(last.until) {
		if req.Body != nil {
			req.Body.Close()
		}
		return &http.Response{StatusCode: last.status, Body: http.NoBody, Request: req}, nil
	}
	resp, err := p.RoundTripper.RoundTrip(req)
	if err == nil && (resp.StatusCode == http.StatusTooManyRequests || resp.StatusCode >= http.StatusInternalServerError) {
		p.last.Store(&pause{resp.StatusCode, time.Now().Add(retryAfter(resp))})
	}
	return resp, err
}

// retryAfter reads a number of seconds, or a date by the server's own clock.
func retryAfter(resp *http.Response) time.Duration {
	value := resp.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if until, err := http.ParseTime(value); err == nil {
		if now, err := http.ParseTime(resp.Header.Get("Date")); err == nil {
			return until.Sub(now)
		}
		return time.Until(until)
	}
	if resp.StatusCode == http.StatusTooManyRequests {
		return defaultPause
	}
	return 0
}
