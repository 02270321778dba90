#!/bin/sh
# Makes the test stores with the tools that people make theirs with. The keys
# guard nothing. Needs openssl 3 and keytool.
set -eu
cd "$(dirname "$0")"
rm -f ./*.pem ./*.key ./*.der ./*.p12 ./*.jks

# issue NAME KEYTYPE [OPTION...]
issue() {
	name=$1 type=$2
	shift 2
	openssl req -x509 -newkey "$type" -nodes -days 36500 -subj "/CN=$name" -keyout "$name.key" -out "$name.pem" "$@" 2>/dev/null
}
openssl ecparam -name prime256v1 -out curve
issue ca ec:curve
issue stranger ec:curve
issue issuer ec:curve -CA ca.pem -CAkey ca.key
issue server ec:curve -CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:kafka.test,IP:127.0.0.1
issue client rsa:2048 -CA issuer.pem -CAkey issuer.key -addext basicConstraints=CA:FALSE
cat issuer.pem client.pem >chain.pem # in the wrong order, as often
rm curve ca.key issuer.key issuer.pem client.pem

openssl x509 -in ca.pem -outform DER -out ca.der
openssl pkcs8 -topk8 -in client.key -v2 aes-256-cbc -passout pass:key-secret -out client-pkcs8.key
openssl pkcs8 -topk8 -in client.key -v1 PBE-SHA1-3DES -passout pass:key-secret -out client-pbes1.key
openssl rsa -in client.key -traditional -aes256 -passout pass:key-secret -out client-pkcs1.key 2>/dev/null
openssl pkcs12 -export -in chain.pem -inkey client.key -name client -passout pass:store-secret -out client-openssl.p12
openssl pkcs12 -export -legacy -in chain.pem -inkey client.key -passout pass:store-secret -out client-legacy.p12

trust() { keytool -importcert -noprompt -alias ca -file ca.pem -storepass store-secret "$@"; }
trust -keystore trust.jks -storetype JKS
trust -keystore trust.p12 -storetype PKCS12
cp trust.jks client.jks
cp trust.p12 client.p12
import() { keytool -importkeystore -srckeystore client-openssl.p12 -srcstorepass store-secret -srcalias client -deststorepass store-secret "$@"; }
import -destkeystore client.jks -deststoretype JKS -destkeypass key-secret
import -destkeystore client.p12 -deststoretype PKCS12
