package sandbox_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"net"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"ksteady/internal/sandbox"
)

func TestFaultsAndControlsReachTheClient(t *testing.T) {
	f := start(t, sandbox.Options{})
	f.Fake().Fault(
		kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Nodes: []int32{2}, Err: kerr.KafkaStorageError},
		kfake.Fault{Keys: []kmsg.Key{kmsg.Metadata}, Topic: topic, Partitions: []int32{1}, Err: kerr.LeaderNotAvailable},
		kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeQuorum}, TopLevel: true, Err: kerr.InvalidRequest},
	)
	equal(t, "another broker", f.write(1, produceRequest(-1, 0))[0], 0)
	equal(t, "the faulted broker", f.write(2, produceRequest(-1, 1))[1], kerr.KafkaStorageError.Code)
	equal(t, "faulted metadata", f.partition(1, 1).ErrorCode, kerr.LeaderNotAvailable.Code)
	equal(t, "faulted quorum", f.quorum(1).ErrorCode, kerr.InvalidRequest.Code)

	f.Fake().ControlKey(kmsg.Metadata.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		brokers := []kmsg.MetadataResponseBroker{{NodeID: 7, Host: "localhost"}}
		return &kmsg.MetadataResponse{Version: req.GetVersion(), Brokers: brokers}, nil, true
	})
	equalIDs(t, "a control's brokers", f.listed(1), 7)
	equalIDs(t, "brokers afterwards", f.listed(1), 1, 2, 3)
}

func TestTopicsMadeInKfakeArePlaced(t *testing.T) {
	f := start(t, sandbox.Options{Extra: []kfake.Opt{kfake.SeedTopics(2, "seeded")}})
	check(t, f.Fake().CreateTopic("direct", 2, nil))
	topics := f.metadata(1).Topics
	equal(t, "topics", len(topics), 3)
	for _, rt := range topics {
		equalIDs(t, *rt.Topic, rt.Partitions[1].Replicas, 2, 3, 1)
		equal(t, "kfake's leader", f.Fake().LeaderFor(*rt.Topic, 1), 2)
	}
}

func TestOldRelease(t *testing.T) {
	f := start(t, sandbox.Options{Extra: []kfake.Opt{kfake.MaxVersions(kversion.V2_3_0())}})
	member := f.newClient(kgo.ConsumeTopics(topic), kgo.ConsumerGroup("readers"))
	f.produce(0, 1)
	f.consume(member, 0, 1)
	check(t, f.Stop(1))
	f.produce(1, 2)
	f.consume(member, 1, 2)
}

func TestFailoverUnderTLSAndSASL(t *testing.T) {
	server, client := tlsPair(t)
	as := func(user string) kgo.Opt { return kgo.SASL(scram.Auth{User: user, Pass: "secret"}.AsSha256Mechanism()) }
	f := start(t, sandbox.Options{Extra: []kfake.Opt{
		kfake.TLS(server),
		kfake.EnableSASL(),
		kfake.EnableACLs(),
		kfake.Superuser("SCRAM-SHA-256", "root", "secret"),
		kfake.User("SCRAM-SHA-256", "guest", "secret"),
	}}, kgo.DialTLSConfig(client), as("root"))

	check(t, f.AddPartitions(topic, 4))
	check(t, f.Stop(f.Coordinator("readers")))
	f.produce(0, 2)
	f.consume(f.newClient(kgo.DialTLSConfig(client), as("root"), kgo.ConsumeTopics(topic), kgo.ConsumerGroup("readers")), 0, 2)

	alive := f.Coordinator("readers")
	f.client = f.newClient(kgo.DialTLSConfig(client), as("guest"))
	equal(t, "topics a guest sees", len(f.metadata(alive).Topics), 0)
	equal(t, "a guest's quorum", f.quorum(alive).ErrorCode, kerr.ClusterAuthorizationFailed.Code)
}

func TestDeputyDoesNotServeAClientThatSkippedSASL(t *testing.T) {
	f := start(t, sandbox.Options{Extra: []kfake.Opt{kfake.EnableSASL()}})
	check(t, f.Stop(f.Coordinator("readers")))
	conn := f.dial(f.Coordinator("readers"))
	f.send(conn, &kmsg.HeartbeatRequest{Group: "readers"})
	if n, _ := conn.Read(make([]byte, 1)); n > 0 {
		t.Fatal("the request was answered")
	}
}

func tlsPair(t *testing.T) (server, client *tls.Config) {
	t.Helper()
	public, private, err := ed25519.GenerateKey(rand.Reader)
	check(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	check(t, err)
	cert, err := x509.ParseCertificate(der)
	check(t, err)
	roots := x509.NewCertPool()
	roots.AddCert(cert)
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}}}, &tls.Config{RootCAs: roots}
}
