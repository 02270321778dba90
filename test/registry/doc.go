// Package registry checks schemas against independent programs: the bytes
// against Apache Avro's Java library and protoc, and the client against Apicurio
// Registry. Its tests have the build tag kafka, and need java, mvn and protoc.
package registry
