package render

import (
	"crypto"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"math/big"
	"net"
	"time"
)

// certificate has the fields that templates expect.
type certificate struct{ Cert, Key string }

// certificateFunctions have the names and arguments of Sprig's, which take no clock and no source of randomness.
func (s *seeded) certificateFunctions() map[string]any {
	authority := func(name string, days int, key string) (certificate, error) {
		return s.issue(subject{name: name, days: days, key: key, authority: true}, nil)
	}
	selfSigned := func(name string, ips, hosts []any, days int, key string) (certificate, error) {
		return s.issue(subject{name: name, ips: ips, hosts: hosts, days: days, key: key}, nil)
	}
	signed := func(name string, ips, hosts []any, days int, issuer certificate, key string) (certificate, error) {
		return s.issue(subject{name: name, ips: ips, hosts: hosts, days: days, key: key}, &issuer)
	}
	newKey := func() string { return rsaKey(s.stream, 2048) }
	return map[string]any{
		"genPrivateKey":            func(algorithm string) (string, error) { return privateKey(s.stream, algorithm) },
		"genCAWithKey":             authority,
		"genSelfSignedCertWithKey": selfSigned,
		"genSignedCertWithKey":     signed,
		"genCA":                    func(name string, days int) (certificate, error) { return authority(name, days, newKey()) },
		"genSelfSignedCert": func(name string, ips, hosts []any, days int) (certificate, error) {
			return selfSigned(name, ips, hosts, days, newKey())
		},
		"genSignedCert": func(name string, ips, hosts []any, days int, issuer certificate) (certificate, error) {
			return signed(name, ips, hosts, days, issuer, newKey())
		},
	}
}

// subject is what a certificate is for.
type subject struct {
	name       string
	ips, hosts []any
	days       int
	key        string
	authority  bool
}

// issue makes a certificate, which is self-signed if issuer is nil.
func (s *seeded) issue(to subject, issuer *certificate) (certificate, error) {
	template, err := to.template(s.now())
	if err != nil {
		return certificate{}, err
	}
	template.SerialNumber = new(big.Int).SetBytes(draw(s.stream, 16))
	key, err := parseKey(to.key)
	if err != nil {
		return certificate{}, err
	}
	parent, signer := template, key
	if issuer != nil {
		if parent, signer, err = issuer.parse(); err != nil {
			return certificate{}, err
		}
	}
	der, err := x509.CreateCertificate(s.stream, template, parent, key.Public(), repeatableSigner{signer})
	return certificate{Cert: encodePEM("CERTIFICATE", der), Key: to.key}, err
}

func (to subject) template(now time.Time) (*x509.Certificate, error) {
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: to.name},
		NotBefore: now, NotAfter: now.AddDate(0, 0, to.days),
		KeyUsage:    x509.KeyUsageDigitalSignature | x509.KeyUsageKeyEncipherment,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		IsCA:        to.authority, BasicConstraintsValid: true,
	}
	if to.authority {
		template.KeyUsage |= x509.KeyUsageCertSign
	}
	for _, text := range to.ips {
		ip := net.ParseIP(fmt.Sprint(text))
		if ip == nil {
			return nil, fmt.Errorf("%v is not an IP address", text)
		}
		template.IPAddresses = append(template.IPAddresses, ip)
	}
	for _, host := range to.hosts {
		template.DNSNames = append(template.DNSNames, fmt.Sprint(host))
	}
	return template, nil
}

// repeatableSigner signs without randomness, which for ECDSA means by RFC 6979.
type repeatableSigner struct{ crypto.Signer }

func (s repeatableSigner) Sign(_ io.Reader, digest []byte, options crypto.SignerOpts) ([]byte, error) {
	return s.Signer.Sign(nil, digest, options)
}

func buildCertificate(cert64, key64 string) (certificate, error) {
	cert, certErr := base64.StdEncoding.DecodeString(cert64)
	key, keyErr := base64.StdEncoding.DecodeString(key64)
	built := certificate{Cert: string(cert), Key: string(key)}
	_, _, err := built.parse()
	return built, errors.Join(certErr, keyErr, err)
}

func (c certificate) parse() (*x509.Certificate, crypto.Signer, error) {
	block, _ := pem.Decode([]byte(c.Cert))
	if block == nil {
		return nil, nil, errors.New("the certificate is not in PEM format")
	}
	cert, certErr := x509.ParseCertificate(block.Bytes)
	key, keyErr := parseKey(c.Key)
	return cert, key, errors.Join(certErr, keyErr)
}
