// Package security tests TLS, SASL and ACLs against one real Kafka broker with
// several listeners. The tests carry the build tag kafka.
package security
