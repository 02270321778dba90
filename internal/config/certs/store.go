package certs

import (
	"bytes"
	"crypto"
	"crypto/sha1"
	"crypto/x509"
	"encoding/binary"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"unicode/utf16"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"

	"ksteady/internal/config/secret"
	"ksteady/internal/hint"
)

const jksMagic = "\xfe\xed\xfe\xed"

func unreadableStore(kind string, err error) error {
	return hint.With(fmt.Errorf("the %s store cannot be read: %w", kind, err), "see whether 'keytool -list' reads it, and export it again or as PEM")
}

func decodeJKS(data []byte, u unlock) (b bundle, err error) {
	// A store's password only guards its integrity, and Java reads a trust
	// store without it. The library cannot, so it is given a digest for none.
	body := data[:max(len(data)-sha1.Size, 0)]
	if u.store != "" && !bytes.Equal(jksDigest(body, u.store), data[len(body):]) {
		return b, locked("store", u.store, u.setting)
	}
	store := keystore.New(keystore.WithOrderedAliases(), keystore.WithCaseExactAliases())
	if err := store.Load(bytes.NewReader(slices.Concat(body, jksDigest(body, ""))), nil); err != nil {
		return b, unreadableStore("JKS", err)
	}
	for _, alias := range store.Aliases() {
		chain, _ := store.GetPrivateKeyEntryCertificateChain(alias)
		if trusted, err := store.GetTrustedCertificateEntry(alias); err == nil {
			chain = append(chain, trusted.Certificate)
		}
		for _, c := range chain {
			// Copies of Java's cacerts hold a few that Go refuses.
			if cert, err := x509.ParseCertificate(c.Content); err == nil {
				b.certs = append(b.certs, cert)
			}
		}
		if u.skipKeys || !store.IsPrivateKeyEntry(alias) {
			continue
		}
		entry, err := store.GetPrivateKeyEntry(alias, latin1(u.key))
		if err != nil {
			return b, locked("key", u.key, "ssl.key.password")
		}
		if err := b.add(&pem.Block{Type: "PRIVATE KEY", Bytes: entry.PrivateKey}, u); err != nil {
			return b, err
		}
	}
	return b, nil
}

func jksDigest(body []byte, password secret.Text) []byte {
	h := sha1.New()
	for _, unit := range utf16.Encode([]rune(password.Reveal())) {
		h.Write(binary.BigEndian.AppendUint16(nil, unit))
	}
	h.Write([]byte("Mighty Aphrodite")) // the format's salt
	h.Write(body)
	return h.Sum(nil)
}

// latin1 suits the library, which widens each byte to one of Java's chars.
func latin1(password secret.Text) (narrow []byte) {
	for _, r := range password.Reveal() {
		narrow = append(narrow, byte(r))
	}
	return narrow
}

// decodePKCS12 tries each shape that the library has a function for: one key,
// Java's trust store, and several keys.
func decodePKCS12(data []byte, u unlock) (b bundle, err error) {
	password := u.store.Reveal()
	key, leaf, others, err := pkcs12.DecodeChain(data, password)
	if err == nil {
		return bundle{certs: append([]*x509.Certificate{leaf}, others...), keys: []crypto.PrivateKey{key}}, nil
	}
	if errors.Is(err, pkcs12.ErrIncorrectPassword) {
		return b, locked("store", u.store, u.setting)
	}
	if certs, err := pkcs12.DecodeTrustStore(data, password); err == nil {
		return bundle{certs: certs}, nil
	}
	blocks, pemErr := pkcs12.ToPEM(data, password) //nolint:staticcheck // it mislabels keys, and parseKey ignores labels
	if pemErr != nil {
		return b, unreadableStore("PKCS12", err)
	}
	for _, block := range blocks {
		if err := b.add(block, u); err != nil {
			return b, err
		}
	}
	return b, nil
}
