// Package s3 tests archives on a real S3 server, MinIO, which it starts on loopback. The
// cluster is a simulated one. Its tests have the tag kafka, as all do that need what .ci/run installs.
package s3
