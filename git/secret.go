package git

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/crypto/ssh"
)

// secretData is the data of a Secret, with the keys that Flux, Argo CD or Kubernetes give it.
// Errors name keys and never values.
type secretData map[string][]byte

// first returns the first of the keys that has a value.
func (s secretData) first(keys ...string) (key string, value []byte) {
	for _, key := range keys {
		if len(bytes.TrimSpace(s[key])) > 0 {
			return key, s[key]
		}
	}
	return "", nil
}

// line returns a value without the line break that an editor or echo leaves.
func (s secretData) line(key string) string { return strings.TrimRight(string(s[key]), "\r\n") }

// pem returns the first of the keys that has a value, without a byte-order mark.
func (s secretData) pem(keys ...string) (key string, value []byte) {
	key, value = s.first(keys...)
	return key, bytes.TrimPrefix(value, []byte("\uFEFF"))
}

func (s secretData) sshKey() (ssh.Signer, error) {
	name, encoded := s.pem("identity", "sshPrivateKey", "ssh-privatekey")
	if name == "" {
		return nil, errors.New(`the Secret has no SSH private key: put it in "identity"`)
	}
	key, err := ssh.ParsePrivateKey(encoded)
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		if s.line("password") == "" {
			return nil, fmt.Errorf(`the key in %q is encrypted: put its passphrase in "password"`, name)
		}
		if key, err = ssh.ParsePrivateKeyWithPassphrase(encoded, []byte(s.line("password"))); err != nil {
			return nil, fmt.Errorf(`"password" does not decrypt the key in %q`, name)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%q is not an SSH private key in OpenSSH or PEM format", name)
	}
	return key, nil
}

func (s secretData) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, ClientSessionCache: tls.NewLRUClientSessionCache(4)}
	if name, authorities := s.pem("ca.crt", "caFile"); name != "" {
		pool, err := x509.SystemCertPool()
		if err != nil {
			pool = x509.NewCertPool()
		}
		if !pool.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("%q holds no PEM certificate", name)
		}
		config.RootCAs = pool
	}
	_, certificate := s.pem("tls.crt", "tlsClientCertData")
	_, key := s.pem("tls.key", "tlsClientCertKey")
	if certificate != nil || key != nil {
		pair, err := tls.X509KeyPair(certificate, key)
		if err != nil {
			return nil, errors.New(`a client certificate needs "tls.crt" and its matching "tls.key", both in PEM format`)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
