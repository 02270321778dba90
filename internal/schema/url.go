package schema

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"ksteady/internal/hint"
)

// ParseURLs reads the comma-separated addresses of a registry. One without a
// scheme is HTTPS where secure, and HTTP otherwise. No error quotes the text,
// which may hold a password.
func ParseURLs(text string, secure bool) (urls []*url.URL, err error) {
	for address := range strings.SplitSeq(text, ",") {
		address = strings.TrimSpace(address)
		switch {
		case strings.Contains(address, "://"), strings.Contains(address, "@"):
		case secure:
			address = "https://" + address
		default:
			address = "http://" + address
		}
		u, err := url.Parse(address)
		// An unescaped / in a password would make the rest of it a path.
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" ||
			strings.ContainsAny(address, "?#") || strings.Contains(u.EscapedPath(), "@") {
			if strings.Contains(text, "@") {
				return nil, hint.With(errNotURL, "write https://USER:PASSWORD@HOST:PORT with the password percent-encoded, or give it in basic.auth.user.info")
			}
			return nil, hint.With(errNotURL, "write http://HOST:PORT or https://HOST:PORT")
		}
		urls = append(urls, u)
	}
	return urls, nil
}

var errNotURL = errors.New("it is not the address of a registry")

// Public returns a registry's address without its credentials.
func Public(u *url.URL) string {
	return u.Scheme + "://" + u.Host + strings.TrimRight(u.EscapedPath(), "/")
}

// Shares reports whether the two name the same registry.
func (c Config) Shares(other Config) bool {
	return slices.ContainsFunc(c.URLs, func(own *url.URL) bool {
		return slices.ContainsFunc(other.URLs, func(u *url.URL) bool { return Public(own) == Public(u) })
	})
}
