package gitserver

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"

	"golang.org/x/crypto/ssh"
)

// ProxiedHost is a name in the server's certificate that resolves nowhere, for tests of proxies.
const ProxiedHost = "git.test"

type serverKeys struct {
	authority tls.Certificate
	tls       *tls.Config
	ssh       []ssh.Signer
}

// CA returns the authority behind the server's certificate, in PEM format.
func (s *Server) CA() []byte { return certificatePEM(s.keys.authority) }

// HostKeys returns the SSH host keys: Ed25519, and ECDSA, which Go's client prefers.
func (s *Server) HostKeys() []ssh.PublicKey {
	return []ssh.PublicKey{s.keys.ssh[0].PublicKey(), s.keys.ssh[1].PublicKey()}
}

func newServerKeys() (*serverKeys, error) {
	authority, err := issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: "test authority"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
	if err != nil {
		return nil, err
	}
	own, err := issue(&x509.Certificate{
		Subject:  pkix.Name{CommonName: "test server"},
		DNSNames: []string{"localhost", ProxiedHost}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}, &authority)
	if err != nil {
		return nil, err
	}
	clients := x509.NewCertPool()
	clients.AddCert(authority.Leaf)
	_, edwards, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	first, err := ssh.NewSignerFromKey(edwards)
	if err != nil {
		return nil, err
	}
	second, err := ssh.NewSignerFromKey(own.PrivateKey)
	if err != nil {
		return nil, err
	}
	return &serverKeys{authority: authority, ssh: []ssh.Signer{first, second}, tls: &tls.Config{
		MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{own},
		ClientAuth: tls.VerifyClientCertIfGiven, ClientCAs: clients,
	}}, nil
}

// issue makes a key and its certificate, which is self-signed if authority is nil.
func issue(template *x509.Certificate, authority *tls.Certificate) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
	if authority == nil {
		authority = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, authority.Leaf, key.Public(), authority.PrivateKey)
	if err != nil {
		return tls.Certificate{}, err
	}
	leaf, err := x509.ParseCertificate(der)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}

func certificatePEM(c tls.Certificate) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Certificate[0]})
}
