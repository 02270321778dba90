package schema

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func TestRetryAfterIsObeyed(t *testing.T) {
	for name, c := range map[string]struct {
		status int
		header http.Header
		want   time.Duration
	}{
		"seconds":           {429, http.Header{"Retry-After": {"7"}}, 7 * time.Second},
		"by another clock":  {503, http.Header{"Retry-After": {"Mon, 01 Jan 2024 00:00:09 GMT"}, "Date": {"Mon, 01 Jan 2024 00:00:00 GMT"}}, 9 * time.Second},
		"by our clock":      {503, http.Header{"Retry-After": {"Sat, 01 Jan 2000 00:00:04 GMT"}}, 4 * time.Second},
		"not a time":        {429, http.Header{"Retry-After": {"-1"}}, defaultPause},
		"a fault, not said": {503, nil, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			var asked []time.Time
			p := &pausing{RoundTripper: roundTripper(func(*http.Request) (*http.Response, error) {
				asked = append(asked, time.Now())
				return &http.Response{StatusCode: c.status, Header: c.header, Body: http.NoBody}, nil
			})}
			const poll = 100 * time.Millisecond
			for ; len(asked) < 2; time.Sleep(poll) {
				resp := must(p.RoundTrip(httptest.NewRequest(http.MethodGet, "/", nil)))
				if resp.Body.Close(); resp.StatusCode != c.status {
					t.Errorf("%s: the status is %d", name, resp.StatusCode)
				}
			}
			if got := asked[1].Sub(asked[0]); got != max(c.want, poll) {
				t.Errorf("%s: asked again after %s, want %s", name, got, c.want)
			}
		})
	}
}
