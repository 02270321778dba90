package certs

import (
	"bytes"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ksteady/internal/config/secret"
	"ksteady/internal/hint"

	"ksteady/internal/text"
)

// Material is certificates or keys, in a file, in a folder of files, or inline.
// Its format is told from its content.
type Material struct {
	Path   string
	Inline secret.Text
	// Setting starts its errors: where it was set, and by which name.
	Setting string
}

func (m Material) given() bool { return m.Path != "" || m.Inline != "" }

func (m Material) blame(err error) error { return fmt.Errorf("%s: %w", m.Setting, err) }

// unlock says how to open Material.
type unlock struct {
	store, key secret.Text
	// setting names the property that holds store.
	setting  string
	skipKeys bool
}

func locked(what string, password secret.Text, setting string) error {
	if password == "" {
		return hint.With(fmt.Errorf("the %s needs a password", what), "set %s", setting)
	}
	return hint.With(fmt.Errorf("the password does not open the %s", what), "check %s", setting)
}

// bundle is what Material holds, in no order.
type bundle struct {
	certs []*x509.Certificate
	keys  []crypto.PrivateKey
}

func (m Material) open(u unlock) (bundle, error) {
	data := []byte(m.Inline.Reveal())
	if m.Path != "" {
		if files, err := os.ReadDir(m.Path); err == nil {
			return openFolder(m.Path, files, u), nil
		}
		var err error
		if data, err = secret.ReadFile(m.Path); err != nil {
			return bundle{}, m.blame(hint.With(err, "check the path; a relative one starts at the working directory"))
		}
	}
	b, err := decode(data, u)
	if err != nil {
		return bundle{}, m.blame(err)
	}
	return b, nil
}

// openFolder reads a folder of authorities, and as OpenSSL does, passes over
// whatever else is in it.
func openFolder(dir string, files []os.DirEntry, u unlock) (all bundle) {
	for _, file := range files {
		if data, err := secret.ReadFile(filepath.Join(dir, file.Name())); err == nil {
			b, _ := decode(data, u)
			all.certs = append(all.certs, b.certs...)
		}
	}
	return all
}

func decode(data []byte, u unlock) (bundle, error) {
	const derSequence = 0x30
	if bytes.HasPrefix(data, []byte(jksMagic)) {
		return decodeJKS(data, u)
	}
	if text := text.Of(data); strings.Contains(text, "-----BEGIN") {
		return decodePEM(text, u)
	}
	if len(data) == 0 || data[0] != derSequence {
		return bundle{}, hint.With(errors.New("it is not PEM, DER, JKS or PKCS12"), "convert another kind of store with 'keytool -importkeystore -deststoretype PKCS12'")
	}
	if certs, err := x509.ParseCertificates(data); err == nil {
		return bundle{certs: certs}, nil
	}
	if key, err := parseKey(data); err == nil {
		return bundle{keys: []crypto.PrivateKey{key}}, nil
	}
	return decodePKCS12(data, u)
}

// identities pairs each key with its certificate and that one's issuers.
func (b bundle) identities() (all []tls.Certificate) {
	for _, key := range b.keys {
		signer, ok := key.(crypto.Signer)
		if !ok {
			continue
		}
		cert := b.find(func(c *x509.Certificate) bool {
			public, ok := c.PublicKey.(interface{ Equal(crypto.PublicKey) bool })
			return ok && public.Equal(signer.Public())
		})
		identity := tls.Certificate{PrivateKey: key, Leaf: cert}
		for cert != nil {
			identity.Certificate = append(identity.Certificate, cert.Raw)
			issuer := cert.RawIssuer
			cert = b.find(func(c *x509.Certificate) bool {
				return bytes.Equal(c.RawSubject, issuer) && !slices.ContainsFunc(identity.Certificate, func(raw []byte) bool { return bytes.Equal(raw, c.Raw) })
			})
		}
		if identity.Leaf != nil {
			all = append(all, identity)
		}
	}
	return all
}

func (b bundle) find(match func(*x509.Certificate) bool) *x509.Certificate {
	if i := slices.IndexFunc(b.certs, match); i >= 0 {
		return b.certs[i]
	}
	return nil
}
