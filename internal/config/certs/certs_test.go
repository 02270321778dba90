package certs

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ksteady/internal/config/secret"
)

func file(name string) Material {
	return Material{Path: filepath.Join("testdata", name), Setting: name}
}

func read(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(file(name).Path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// handshake connects to a server named kafka.test, and returns the first error
// of either side.
func handshake(t *testing.T, s Settings, host string, clients tls.ClientAuthType) error {
	t.Helper()
	cfg, err := s.Build()
	if err != nil {
		t.Fatal(err)
	}
	pair, err := tls.LoadX509KeyPair("testdata/server.pem", "testdata/server.key")
	if err != nil {
		t.Fatal(err)
	}
	server := &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: clients, ClientCAs: x509.NewCertPool()}
	server.ClientCAs.AppendCertsFromPEM([]byte(read(t, "ca.pem")))
	listener, err := tls.Listen("tcp", "127.0.0.1:0", server)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			io.WriteString(conn, "hello")
			conn.Close()
		}
	}()
	conn, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	cfg.ServerName = host
	_, err = tls.Client(conn, cfg).Read(make([]byte, 1))
	return err
}

func TestEveryFormatShakesHands(t *testing.T) {
	inline := func(name, newline string) Material {
		return Material{Inline: secret.Text(strings.ReplaceAll(read(t, name), "\n", newline))}
	}
	ca, chain := file("ca.pem"), file("chain.pem")
	for name, s := range map[string]Settings{
		"PEM":                    {Trust: ca, Certificate: chain, Key: file("client.key")},
		"DER":                    {Trust: file("ca.der"), Certificate: chain, Key: file("client.key")},
		"a folder":               {Trust: file("."), Certificate: chain, Key: file("client.key")},
		"encrypted PKCS8":        {Trust: ca, Certificate: chain, Key: file("client-pkcs8.key"), KeyPassword: "key-secret"},
		"encrypted PKCS1":        {Trust: ca, Certificate: chain, Key: file("client-pkcs1.key"), KeyPassword: "key-secret"},
		"PEM with its key":       {Trust: ca, Certificate: Material{Inline: secret.Text(read(t, "client.key") + read(t, "chain.pem"))}},
		"PEM on one line":        {Trust: inline("ca.pem", ""), Certificate: inline("chain.pem", " "), Key: inline("client-pkcs1.key", ""), KeyPassword: "key-secret"},
		"PEM with escapes":       {Trust: inline("ca.pem", `\n`), Certificate: inline("chain.pem", "\r\n"), Key: inline("client.key", `\n`)},
		"JKS":                    {Trust: file("trust.jks"), TrustPassword: "store-secret", Certificate: file("client.jks"), StorePassword: "store-secret", KeyPassword: "key-secret"},
		"JKS trust, unlocked":    {Trust: file("trust.jks"), Certificate: chain, Key: file("client.key")},
		"keytool's PKCS12":       {Trust: file("trust.p12"), TrustPassword: "store-secret", Certificate: file("client.p12"), StorePassword: "store-secret"},
		"one store for both":     {Trust: file("client.p12"), TrustPassword: "store-secret", Certificate: file("client.p12"), KeyPassword: "store-secret"},
		"OpenSSL's PKCS12":       {Trust: ca, Certificate: file("client-openssl.p12"), StorePassword: "store-secret"},
		"OpenSSL's older PKCS12": {Trust: ca, Certificate: file("client-legacy.p12"), StorePassword: "store-secret"},
	} {
		if err := handshake(t, s, "kafka.test", tls.RequireAndVerifyClientCert); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestVerification(t *testing.T) {
	for _, c := range []struct {
		name, host string
		settings   Settings
		trusted    bool
	}{
		{"by default", "kafka.test", Settings{}, false},
		{"right name", "kafka.test", Settings{Trust: file("ca.pem")}, true},
		{"wrong name", "other.test", Settings{Trust: file("ca.pem")}, false},
		{"wrong name, skipped", "other.test", Settings{Trust: file("ca.pem"), SkipHostname: true}, true},
		{"wrong authority, name skipped", "kafka.test", Settings{Trust: file("stranger.pem"), SkipHostname: true}, false},
		{"system's authorities, name skipped", "kafka.test", Settings{SkipHostname: true}, false},
		{"turned off", "other.test", Settings{SkipVerify: true, SkipHostname: true}, true},
	} {
		err := handshake(t, c.settings, c.host, tls.NoClientCert)
		if _, refused := errors.AsType[*tls.CertificateVerificationError](err); c.trusted && err != nil || !c.trusted && !refused {
			t.Errorf("%s: got %v, want trusted = %v", c.name, err, c.trusted)
		}
	}
}

func TestFaultsAreNamed(t *testing.T) {
	chain := file("chain.pem")
	for want, s := range map[string]Settings{
		"gone: cannot read":                                {Trust: file("gone")},
		"make.sh: it is not PEM":                           {Trust: file("make.sh")},
		"client.key: it holds no certificate":              {Trust: file("client.key")},
		"trust.jks: the password does not open the store":  {Trust: file("trust.jks"), TrustPassword: "bad-secret"},
		"trust.p12: the store needs a password":            {Trust: file("trust.p12")},
		"client.p12: the password does not open the store": {Certificate: file("client.p12"), StorePassword: "bad-secret"},
		"client.jks: the password does not open the key":   {Certificate: file("client.jks"), StorePassword: "store-secret"},
		"client-pkcs8.key: the key needs a password":       {Certificate: chain, Key: file("client-pkcs8.key")},
		"client-pkcs1.key: the password does not open":     {Certificate: chain, Key: file("client-pkcs1.key"), KeyPassword: "bad-secret"},
		"older than PBES2":                                 {Certificate: chain, Key: file("client-pbes1.key"), KeyPassword: "key-secret"},
		"chain.pem: it holds no private key":               {Certificate: chain},
		"client.key: the key has no certificate":           {Key: file("client.key")},
		"server.key: the key does not belong":              {Certificate: chain, Key: file("server.key")},
		"damaged or cut short":                             {Trust: Material{Inline: secret.Text(read(t, "ca.pem")[:200])}},
		"cannot read the file":                             {Certificate: chain, Key: Material{Path: "-----BEGIN PRIVATE KEY-----a-secret"}},
	} {
		if _, err := s.Build(); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzPEM(f *testing.F) {
	for _, name := range []string{"chain.pem", "server.key", "client-pkcs1.key"} {
		f.Add(read(f, name))
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "ENCRYPTED PRIVATE") {
			t.Skip("it may ask for any number of rounds")
		}
		b, _ := decodePEM(text, unlock{key: "key-secret"})
		b.identities()
	})
}
