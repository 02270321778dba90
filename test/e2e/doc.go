// Package e2e drives the built binary against real Apache Kafka, beside kcat
// and Kafka's own console tools:
//
//	go test -tags kafka ./test/e2e
//
// The tests share one cluster of three brokers, and each has its own topics and
// groups. A test that stops a broker must not call t.Parallel; all others do.
package e2e
