package auth

import (
	"net"
	"os"
	"path/filepath"
	"testing"
)

func TestKerberosWithoutAKDC(t *testing.T) {
	closed, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	closed.Close()
	t.Chdir(t.TempDir())
	if err := os.Mkdir("conf.d", 0o700); err != nil {
		t.Fatal(err)
	}
	write(t, filepath.Join("conf.d", "realm.conf"), "[realms]\nEXAMPLE.TEST = {\n kdc = "+closed.Addr().String()+"\n}\n")
	t.Setenv("KRB5_CONFIG", write(t, "krb5.conf", `includedir conf.d
include krb5.conf
[libdefaults]
default_realm = EXAMPLE.TEST
dns_lookup_kdc = false
dns_canonicalize_hostname = fallback
udp_preference_limit = 1
[realms]
`))
	t.Setenv("KRB5CCNAME", "FILE:gone")
	write(t, "junk", "\x05\x04hunter2")

	for want, k := range map[string]Kerberos{
		"no Kerberos ticket: cannot read gone": {},
		"junk is not a ticket cache":           {Cache: "junk"},
		"type KEYRING":                         {Cache: "KEYRING:persistent:0"},
		"junk is not a keytab":                 {Keytab: "junk"},
	} {
		_, err := firstMessage(t, Settings{Mechanism: GSSAPI, Kerberos: k}, "localhost:9092")
		wantFailure(t, err, want, true)
	}
	_, err = firstMessage(t, Settings{Mechanism: GSSAPI, User: "me", Password: "hunter2"}, "localhost:9092")
	wantFailure(t, err, "cannot reach the KDC", false)
}
