// Package clusters runs the built binary on each release of Apache Kafka, with tiered
// storage, under a hosted cluster's policy, and through a restore from a snapshot.
package clusters
