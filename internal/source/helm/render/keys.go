package render

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"sync"

	"golang.org/x/crypto/ssh"
)

// Keys are made here because the standard library's generators ignore the source of randomness that they are given.

func privateKey(stream *rand.ChaCha8, algorithm string) (string, error) {
	switch algorithm {
	case "", "rsa":
		return rsaKey(stream, 4096), nil
	case "ed25519":
		der, err := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed(draw(stream, ed25519.SeedSize)))
		return encodePEM("PRIVATE KEY", der), err
	case "ecdsa":
		for {
			// It refuses the rare number that is past the curve's order.
			if key, err := ecdsa.ParseRawPrivateKey(elliptic.P256(), draw(stream, 32)); err == nil {
				der, err := x509.MarshalECPrivateKey(key)
				return encodePEM("EC PRIVATE KEY", der), err
			}
		}
	}
	return "", fmt.Errorf("keys of type %q are not supported", algorithm)
}

func rsaKey(stream *rand.ChaCha8, bits int) string {
	const exponent = 65537
	one := big.NewInt(1)
	for {
		p, q := prime(stream, bits/2), prime(stream, bits/2)
		totient := new(big.Int).Mul(new(big.Int).Sub(p, one), new(big.Int).Sub(q, one))
		key := &rsa.PrivateKey{
			PublicKey: rsa.PublicKey{N: new(big.Int).Mul(p, q), E: exponent},
			D:         new(big.Int).ModInverse(big.NewInt(exponent), totient),
			Primes:    []*big.Int{p, q},
		}
		if key.D == nil {
			continue
		}
		key.Precompute()
		if key.Validate() == nil {
			return encodePEM("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(key))
		}
	}
}

// smallPrimes is the product of the primes below 2,000. A common factor rules out most candidates cheaply.
var smallPrimes = sync.OnceValue(func() *big.Int {
	product := big.NewInt(1)
	for n := range int64(2000) {
		if factor := big.NewInt(n); factor.ProbablyPrime(0) {
			product.Mul(product, factor)
		}
	}
	return product
})

func prime(stream *rand.ChaCha8, bits int) *big.Int {
	for {
		data := draw(stream, bits/8)
		// With the two top bits set, a product has its full length.
		data[0] |= 0xc0
		data[len(data)-1] |= 1
		n := new(big.Int).SetBytes(data)
		if new(big.Int).GCD(nil, nil, n, smallPrimes()).BitLen() == 1 && n.ProbablyPrime(4) {
			return n
		}
	}
}

func draw(stream *rand.ChaCha8, count int) []byte {
	data := make([]byte, count)
	_, _ = stream.Read(data) // It never fails.
	return data
}

func encodePEM(label string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: label, Bytes: der}))
}

func parseKey(text string) (crypto.Signer, error) {
	// It reads PKCS #1, PKCS #8 and SEC 1.
	key, err := ssh.ParseRawPrivateKey([]byte(text))
	if err != nil {
		return nil, err
	}
	signer, ok := key.(crypto.Signer)
	if !ok {
		return nil, errors.New("the key cannot sign")
	}
	return signer, nil
}
