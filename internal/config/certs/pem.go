package certs

import (
	"bytes"
	"crypto"
	"crypto/x509"
	"encoding/asn1"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/youmark/pkcs8"

	"ksteady/internal/config/secret"
	"ksteady/internal/hint"
)

var errDamagedPEM = hint.With(errors.New("its PEM is damaged or cut short"), `copy it again; in a properties file, end each of its lines but the last with \`)

func decodePEM(text string, u unlock) (b bundle, err error) {
	// pemBlock matches a block even on one line, as a properties file leaves it.
	pemBlock := regexp.MustCompile(`(?s)-----BEGIN ([A-Z0-9 ]+)-----\s*(?:Proc-Type: *4,ENCRYPTED\s*DEK-Info: *([\w-]+,(?:[[:xdigit:]]{16}){1,2}))?(.*?)-----END [A-Z0-9 ]+-----`)
	matches := pemBlock.FindAllStringSubmatch(strings.NewReplacer(`\n`, "\n", `\r`, "").Replace(text), -1)
	if len(matches) != strings.Count(text, "-----BEGIN") {
		return b, errDamagedPEM
	}
	for _, match := range matches {
		block := &pem.Block{Type: match[1]}
		if match[2] != "" {
			block.Headers = map[string]string{"DEK-Info": match[2]}
		}
		if block.Bytes, err = base64.StdEncoding.DecodeString(strings.Join(strings.Fields(match[3]), "")); err != nil {
			return b, errDamagedPEM
		}
		if err := b.add(block, u); err != nil {
			return b, err
		}
	}
	return b, nil
}

func (b *bundle) add(block *pem.Block, u unlock) error {
	switch {
	case strings.HasSuffix(block.Type, "CERTIFICATE"):
		// OpenSSL's TRUSTED CERTIFICATE has more after the certificate.
		var first asn1.RawValue
		if _, err := asn1.Unmarshal(block.Bytes, &first); err != nil {
			return errDamagedPEM
		}
		cert, err := x509.ParseCertificate(first.FullBytes)
		if err != nil {
			return hint.With(fmt.Errorf("a certificate cannot be read: %w", err), "remove it, or have it issued again")
		}
		b.certs = append(b.certs, cert)
	case strings.HasSuffix(block.Type, "PRIVATE KEY") && !u.skipKeys:
		key, err := openKey(block, u.key)
		if err != nil {
			return err
		}
		b.keys = append(b.keys, key)
	}
	return nil
}

func openKey(block *pem.Block, password secret.Text) (crypto.PrivateKey, error) {
	var key crypto.PrivateKey
	var err error
	switch {
	case block.Type == "ENCRYPTED PRIVATE KEY":
		if !bytes.Contains(block.Bytes, oidPBES2) {
			return nil, hint.With(errors.New("the key is encrypted by a scheme older than PBES2"), "encrypt it again with 'openssl pkcs8 -topk8 -v2 aes-256-cbc'")
		}
		key, err = decryptPKCS8(block.Bytes, password)
	case block.Headers["DEK-Info"] != "":
		var der []byte
		//nolint:staticcheck // weak, but it is what 'openssl genrsa -des3' long wrote
		if der, err = x509.DecryptPEMBlock(block, []byte(password.Reveal())); err == nil {
			key, err = parseKey(der)
		}
	default:
		return parseKey(block.Bytes)
	}
	if err != nil {
		return nil, locked("key", password, "ssl.key.password")
	}
	return key, nil
}

// oidPBES2 is 1.2.840.113549.1.5.13 in DER.
var oidPBES2 = []byte("\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x05\x0d")

func decryptPKCS8(der []byte, password secret.Text) (key crypto.PrivateKey, err error) {
	defer func() {
		if recover() != nil { // the library hands unchecked lengths to crypto/cipher
			err = errDamagedPEM
		}
	}()
	return pkcs8.ParsePKCS8PrivateKey(der, []byte(password.Reveal()))
}

func parseKey(der []byte) (crypto.PrivateKey, error) {
	if key, err := x509.ParsePKCS8PrivateKey(der); err == nil {
		return key, nil
	}
	if key, err := x509.ParsePKCS1PrivateKey(der); err == nil {
		return key, nil
	}
	if key, err := x509.ParseECPrivateKey(der); err == nil {
		return key, nil
	}
	return nil, hint.With(errors.New("the key is not RSA, ECDSA or Ed25519"), "make another; DSA, which older keytools choose, needs '-keyalg RSA' instead")
}
